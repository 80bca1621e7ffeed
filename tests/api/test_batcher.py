"""Concurrent requests share a call."""

import asyncio

import pytest

from tonedown.api import batcher
from tonedown.api.batcher import MicroBatcher


async def test_lone_request_goes_at_once_and_those_that_wait_go_together():
    calls, release = [], asyncio.Event()

    async def double(items):
        calls.append(items)
        await release.wait()
        return [2 * item for item in items]

    batching = MicroBatcher(double, most_size=24, most_wait=60)
    requests = [asyncio.create_task(batching.submit([number], 1)) for number in range(7)]
    await asyncio.sleep(0.01)
    assert calls == [[0], [1]]
    requests.pop(3).cancel()
    release.set()
    assert await asyncio.gather(*requests) == [[0], [2], [4], [8], [10], [12]]
    assert calls[2:] == [[2, 4, 5], [6]]


@pytest.mark.parametrize(("share", "most", "together"), [(1e9, 60, True), (0, 60, False), (1e9, 0, False)])
async def test_call_after_a_shared_one_waits_while_requests_keep_coming(monkeypatch, share, most, together):
    monkeypatch.setattr(batcher, "_PAUSE_SECONDS", 0)  # one turn of the event loop
    monkeypatch.setattr(batcher, "_LINGER_SHARE", share)
    monkeypatch.setattr(batcher, "_MOST_LINGER_SECONDS", most)
    calls = []

    async def echo(items):
        calls.append(items)
        return items

    batching = MicroBatcher(echo, most_size=800, most_wait=60)
    await asyncio.gather(*(batching.submit([number], 1) for number in range(4)))
    assert calls == [[0], [1], [2, 3]]
    requests = []
    for number in range(10):
        requests.append(asyncio.create_task(batching.submit([number], 1)))
        await asyncio.sleep(0)
    await asyncio.gather(*requests)
    assert (calls[3:] == [[*range(10)]]) == together


async def test_calls_shrink_when_they_are_slow(monkeypatch):
    monkeypatch.setattr(batcher, "_CALL_SECONDS", 1e-6)
    sizes = []

    async def echo(items):
        sizes.append(len(items))
        await asyncio.sleep(0.001)
        return items

    batching = MicroBatcher(echo, most_size=800, most_wait=60)
    await asyncio.gather(*(batching.submit([number], 1) for number in range(100)))
    assert max(sizes) > 20 and sizes[-2:] == [1, 1]


async def test_call_is_cancelled_when_the_last_of_its_requests_is():
    calls = []

    async def hang(items):
        calls.append(asyncio.current_task())
        await asyncio.Event().wait()

    batching = MicroBatcher(hang, most_size=24, most_wait=60, calls=1)
    requests = [asyncio.create_task(batching.submit([number], 1)) for number in range(3)]
    cancelled = []
    for request in requests:
        await asyncio.sleep(0.01)
        request.cancel()
        await asyncio.sleep(0.01)
        cancelled.append([call.cancelled() for call in calls])
    assert cancelled == [[True, False], [True, False], [True, True]]
