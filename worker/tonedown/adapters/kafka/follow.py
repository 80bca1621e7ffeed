"""Read a topic outside any consumer group."""

from collections.abc import AsyncGenerator

from tonedown.adapters.kafka import connect, topics
from tonedown.contract.records import Record
from tonedown.contract.settings import Settings


async def follow(settings: Settings, topic: str, from_start: bool, wait: bool) -> AsyncGenerator[Record, None]:
    """Without `wait`, it ends at the records that were there when it began."""
    partitions = await topics.require(settings, [topic])
    async with connect.new_consumer(settings, auto_offset_reset="earliest" if from_start else "latest") as consumer:
        consumer.assign(partitions)
        ends = await consumer.end_offsets(partitions)
        while wait or any([await consumer.position(partition) < end for partition, end in ends.items()]):
            for partition, records in (await consumer.getmany(timeout_ms=500)).items():
                for record in records:
                    if wait or record.offset < ends[partition]:
                        yield record
