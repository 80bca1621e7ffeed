"""Offer posts to a running stack, and time their verdicts."""

import asyncio
import time
from collections.abc import Sequence
from typing import NamedTuple

import orjson

from tonedown.adapters.kafka import connect, topics
from tonedown.adapters.kafka.publish import Publisher
from tonedown.config.settings import Settings
from tonedown.contract.errors import Fatal
from tonedown.contract.records import Outgoing

_SILENCE_SECONDS = 120
_TICK_SECONDS = 0.02


class Run(NamedTuple):
    seconds: float  # from the first post's sending to the last verdict's arrival
    latencies: list[float]  # from when a post was due, so that a slow sender hides nothing

    @property
    def rate(self) -> float:
        """Return the posts a second."""
        return len(self.latencies) / self.seconds


async def _send(settings: Settings, texts: Sequence[str], due: Sequence[float]) -> None:
    publisher, sent = Publisher(settings), 0
    try:
        while sent < len(texts):
            await asyncio.sleep(max(due[sent] - time.monotonic(), 0))
            now = time.monotonic()
            ready = [n for n in range(sent, min(sent + 2_000, len(texts))) if due[n] <= now]
            values = ((n, orjson.dumps({"id": n, "text": texts[n]})) for n in ready)
            await publisher.publish([Outgoing(settings.topic, b"%d" % n, value, (), 0) for n, value in values])
            sent += len(ready)
            await asyncio.sleep(_TICK_SECONDS)
    finally:
        await publisher.close()


async def offer(settings: Settings, texts: Sequence[str], rate: float | None = None) -> Run:
    """Send the posts at `rate` a second, or else all at once, and return the timings of their verdicts."""
    partitions = await topics.require(settings, [settings.moderated_topic])
    async with connect.new_consumer(settings) as consumer:
        consumer.assign(partitions)
        for partition, end in (await consumer.end_offsets(partitions)).items():
            consumer.seek(partition, end)
        started = last_arrival = time.monotonic()
        due = [started + (number / rate if rate else 0) for number in range(len(texts))]
        sending = asyncio.create_task(_send(settings, texts, due))
        arrived: dict[int, float] = {}
        while len(arrived) < len(texts):
            for records in (await consumer.getmany(timeout_ms=1_000)).values():
                last_arrival = time.monotonic()
                arrived |= {int(record.key): last_arrival for record in records if record.key}
            if sending.done():
                sending.result()
            if time.monotonic() - last_arrival > _SILENCE_SECONDS:
                raise Fatal(f"no verdict came for {_SILENCE_SECONDS} s")
        await sending
    return Run(last_arrival - started, sorted(arrived[number] - due[number] for number in arrived))
