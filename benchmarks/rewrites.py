"""The rewrite agent's rate on a backlog of flagged posts, and the time for one short post alone over HTTP."""

import asyncio
import contextlib
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

import aiohttp
import traffic

from tonedown.adapters.kafka.follow import follow
from tonedown.app.bench.load import offer
from tonedown.app.local import stack
from tonedown.app.local.child import HOST, free_port
from tonedown.config.settings import Settings

_BACKLOG, _WARM_UP, _ALONE, _SHORT = 700, 64, 60, 100


async def _rate(settings: Settings) -> float:
    flagged = len([record async for record in follow(settings, settings.flagged_topic, from_start=True, wait=False)])
    async with contextlib.aclosing(follow(settings, settings.rewrites_topic, from_start=True, wait=True)) as records:
        arrivals = [time.monotonic() for _ in range(flagged) if await anext(records)]
    return (flagged - _WARM_UP) / (arrivals[-1] - arrivals[_WARM_UP - 1])


async def _alone(settings: Settings, texts: list[str]) -> list[float]:
    """Seconds for the verdict and the rewrite together, of those that get a suggestion."""
    found = []
    async with aiohttp.ClientSession(f"http://{HOST}:{settings.api_port}", raise_for_status=True) as session:
        for text in texts:
            started = time.monotonic()
            async with session.post("/v1/check", json={"text": text}) as answer:
                if ((await answer.json()).get("rewrite") or {}).get("suggestion"):
                    found.append(time.monotonic() - started)
    return found


def measure(data: Path) -> dict[str, object]:
    posts = traffic.abusive(data)
    short = [text for text in posts[_BACKLOG:] if len(text) <= _SHORT][:_ALONE]
    with (
        stack.temporary(Settings(api_port=free_port()), roles=("classify",)) as (settings, _),
        tempfile.TemporaryDirectory() as folder,
        contextlib.ExitStack() as cleanup,
    ):
        asyncio.run(offer(settings, posts[:_BACKLOG]))
        cleanup.callback(stack.worker("rewrite", "rewrite", Path(folder), stack.variables(settings)).stop)
        rate = asyncio.run(_rate(settings))
        cleanup.callback((server := stack.serve(settings.api_port, Path(folder), stack.variables(settings))).stop)
        server.wait_ready()
        seconds = asyncio.run(_alone(settings, short))
    alone = {"one alone, median s": median(seconds), "one alone, p90 s": quantiles(seconds, n=10)[-1]}
    return alone | {"flagged posts a second": rate}
