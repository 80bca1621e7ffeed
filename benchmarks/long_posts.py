"""The longest post alone, and what five a minute do to the latency of short ones, at a third of full load."""

import asyncio
from itertools import islice
from pathlib import Path
from statistics import median, quantiles

import orjson
import traffic

from tonedown.adapters.kafka.groups import progress
from tonedown.adapters.kafka.publish import Publisher
from tonedown.app.bench.load import offer
from tonedown.app.local import stack
from tonedown.config.settings import Settings
from tonedown.contract.records import Outgoing

_ROUNDS, _SECONDS, _LONG_POSTS = 3, 12, 1


async def _send_long(settings: Settings, texts: list[str]) -> None:
    publisher = Publisher(settings)
    for number, text in enumerate(texts):
        await publisher.publish([Outgoing(settings.topic, None, orjson.dumps({"text": text}), (), number)])
        await asyncio.sleep(_SECONDS / _LONG_POSTS)
    await publisher.close()


async def _p99(settings: Settings, short: list[str], long: list[str]) -> float:
    run, _ = await asyncio.gather(offer(settings, short, len(short) / _SECONDS), _send_long(settings, long))
    while (classify := (await progress(settings))[0]).done < classify.written:  # or it would slow the next round
        await asyncio.sleep(1)
    return 1000 * quantiles(run.latencies, n=100, method="inclusive")[-1]


def measure(data: Path) -> dict[str, object]:
    posts, alone, among = traffic.mixed(data), list[float](), list[float]()
    with stack.temporary(Settings(), roles=("classify",)) as (settings, _):
        rate = traffic.full_load(settings, posts) / 3

        def longest() -> str:
            return " ".join(islice(posts, 800))[: settings.max_text_chars]

        seconds = median(asyncio.run(offer(settings, [longest()])).seconds for _ in range(3))
        for _ in range(_ROUNDS):
            for p99s, long in ((alone, []), (among, [longest() for _ in range(_LONG_POSTS)])):
                p99s.append(asyncio.run(_p99(settings, list(islice(posts, int(rate * _SECONDS))), long)))
    return {
        f"one of {settings.max_text_chars:,} characters alone, seconds": seconds,
        f"short posts at {rate:.0f} a second, p99 ms": round(median(alone)),
        "the same among long ones": round(median(among)),
    }
