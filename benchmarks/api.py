"""The HTTP API: one post alone, 32 clients, beside a backlog in the stream, and at ten times its capacity."""

import asyncio
import contextlib
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median, quantiles

import aiohttp
import psutil
import traffic

from tonedown.app.bench.load import offer
from tonedown.app.local import stack
from tonedown.app.local.child import HOST, free_port
from tonedown.config.settings import Settings
from tonedown.serving.scheduler import EXPECTED_SECONDS

_SECONDS, _ROUNDS = 10, 3


async def _measure(settings: Settings, posts: Iterator[str], rate: float, server: psutil.Process) -> dict[str, object]:
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

        async def ask() -> tuple[int, float]:
            started, address = time.monotonic(), f"http://{HOST}:{settings.api_port}/v1/check?rewrite=false"
            async with session.post(address, json={"text": next(posts)}) as answer:
                await answer.read()
                return answer.status, 1000 * (time.monotonic() - started)

        async def client(pause: float = 0) -> list[tuple[int, float]]:
            found, end = [], time.monotonic() + _SECONDS
            while time.monotonic() < end:
                found.append(await ask())
                await asyncio.sleep(pause)
            return found

        async def stream_rate() -> float:
            return (await offer(settings, list(islice(posts, int(_SECONDS * rate))))).rate

        async def clients_rate() -> float:
            started, answers = time.monotonic(), await asyncio.gather(*(client() for _ in range(32)))
            return sum(status == 200 for found in answers for status, _ in found) / (time.monotonic() - started)

        rows: dict[str, object] = {"alone, median ms": median(ms for _, ms in await client())}
        rounds = []  # in turns, because a shared machine's speed drifts
        for _ in range(_ROUNDS):
            await asyncio.sleep(EXPECTED_SECONDS)  # until the stream no longer runs in time slices
            rounds.append((await stream_rate(), await clients_rate(), await stream_rate()))
        rows["the stream's rate"] = round(median(whole for whole, _, _ in rounds))
        rows["32 clients, share of the stream's rate"] = median(clients / whole for whole, clients, _ in rounds)
        rows["the stream in time slices, share of its rate"] = median(sliced / whole for whole, _, sliced in rounds)
        backlog = asyncio.create_task(offer(settings, list(islice(posts, int(1.4 * _SECONDS * rate)))))
        await asyncio.sleep(2)
        rows["beside a backlog, p99 ms"] = quantiles([ms for _, ms in await client(0.1)], n=100, method="inclusive")[-1]
        await backlog
        flood, memory = [], []
        for _ in range(_SECONDS * 10):
            flood += (asyncio.create_task(ask()) for _ in range(round(rate)))
            memory.append(round(server.memory_info().rss / 1e6))
            await asyncio.sleep(0.1)
        rows["flooded: answers"] = str(dict(Counter(status for status, _ in await asyncio.gather(*flood))))
        rows["flooded: MB at the start, the middle and the end"] = str(
            [memory[0], memory[len(memory) // 2], memory[-1]]
        )
        return rows | {"after the flood: status and ms": "{}, {:.0f}".format(*await ask())}


def measure(data: Path) -> dict[str, object]:
    with (
        stack.temporary(Settings(api_port=free_port()), roles=("classify",)) as (settings, _),
        tempfile.TemporaryDirectory() as folder,
        contextlib.ExitStack() as cleanup,
    ):
        cleanup.callback((server := stack.serve(settings.api_port, Path(folder), stack.variables(settings))).stop)
        server.wait_ready()
        posts = traffic.mixed(data)
        rate = traffic.full_load(settings, posts)
        return asyncio.run(_measure(settings, posts, rate, psutil.Process(server.process.pid)))
