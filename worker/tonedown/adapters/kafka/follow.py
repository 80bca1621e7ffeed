"""Read a topic outside any consumer group."""

import contextlib
from collections.abc import AsyncGenerator, Callable, Collection
from datetime import datetime

from tonedown.adapters.kafka import connect, topics
from tonedown.adapters.kafka.publish import key_hash
from tonedown.config.settings import Settings
from tonedown.contract.records import Record


async def batches(
    settings: Settings,
    topic: str,
    start: datetime | bool = True,
    wait: bool = False,
    keys: Collection[bytes] = (),
    progress: Callable[[int, int], None] = lambda done, total: None,
    earlier: Callable[[int, int], int] = lambda partition, start: start,
) -> AsyncGenerator[list[Record], None]:
    """Yield records from a time, with True from the first, or with False from now. `keys` select their partitions.

    `earlier` may move a partition's start. Without `wait`, it ends at the records that were there when it began.
    """
    partitions = await topics.require(settings, [topic])
    if keys:
        partitions = sorted({partitions[key_hash(key) % len(partitions)] for key in keys})
    async with connect.new_consumer(settings, auto_offset_reset="earliest", fetch_max_bytes=16 << 20) as consumer:
        consumer.assign(partitions)
        ends = await consumer.end_offsets(partitions)
        oldest = await consumer.beginning_offsets(partitions)
        starts = oldest if start is True else ends
        if isinstance(start, datetime):
            first_records = await consumer.offsets_for_times(
                dict.fromkeys(partitions, max(int(start.timestamp() * 1000), 0))
            )
            starts = {place: first.offset if first else ends[place] for place, first in first_records.items()}
        starts = {place: max(earlier(place.partition, offset), oldest[place]) for place, offset in starts.items()}
        for place, offset in starts.items():
            consumer.seek(place, min(offset, ends[place]))
        total = left = sum(max(ends[place] - offset, 0) for place, offset in starts.items())
        while wait or left:
            for place, records in (await consumer.getmany(timeout_ms=500, max_records=10_000)).items():
                if wait or records[-1].offset < ends[place]:
                    yield records
                else:
                    yield [record for record in records if record.offset < ends[place]]
            left = sum([max(end - await consumer.position(place), 0) for place, end in ends.items()])
            progress(total - left, total)


async def follow(
    settings: Settings, topic: str, from_start: datetime | bool, wait: bool
) -> AsyncGenerator[Record, None]:
    async with contextlib.aclosing(batches(settings, topic, from_start, wait)) as stream:
        async for batch in stream:
            for record in batch:
                yield record
