"""Concurrent requests share a call."""

import asyncio

from tonedown.api.share import Shared


async def test_lone_request_goes_at_once_and_those_that_wait_go_together():
    calls, release = [], asyncio.Event()

    async def double(items):
        calls.append(items)
        await release.wait()
        return [2 * item for item in items]

    shared = Shared(double, most_size=3, most_wait=60)
    requests = [asyncio.create_task(shared.submit([number], 1)) for number in range(7)]
    await asyncio.sleep(0.01)
    assert calls == [[0], [1]]
    requests.pop(3).cancel()
    release.set()
    assert await asyncio.gather(*requests) == [[0], [2], [4], [8], [10], [12]]
    assert calls[2:] == [[2, 4, 5], [6]]
