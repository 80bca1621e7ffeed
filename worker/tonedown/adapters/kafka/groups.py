"""How far the consumer groups have come."""

from typing import NamedTuple

from tonedown.adapters.kafka import connect, topics
from tonedown.config.settings import Settings


class Progress(NamedTuple):
    group: str
    topic: str
    workers: int
    written: int  # sums of offsets over the partitions
    done: int

    @property
    def lag(self) -> int:
        return max(self.written - self.done, 0)


async def of_group(settings: Settings, group: str, topic: str) -> Progress:
    partitions = await topics.require(settings, [topic])
    async with connect.admin(settings) as admin, connect.new_consumer(settings) as consumer:
        committed = await admin.list_consumer_group_offsets(group)
        (described,) = await admin.describe_consumer_groups([group])
        starts, ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
    done = sum(max(start, committed[place].offset if place in committed else 0) for place, start in starts.items())
    return Progress(group, topic, len(described.groups[0][5]), sum(ends.values()), done)


async def progress(settings: Settings) -> list[Progress]:
    """Return that of the two workers' groups."""
    pairs = (settings.classify_group, settings.topic), (settings.rewrite_group, settings.flagged_topic)
    return [await of_group(settings, group, topic) for group, topic in pairs]


async def rewind(settings: Settings, group: str, names: list[str]) -> None:
    """Commit the oldest offsets of the topics. Raises `CommitFailedError` while the group has members."""
    partitions = await topics.require(settings, names)
    async with connect.new_consumer(settings, group_id=group) as consumer:
        consumer.assign(partitions)
        await consumer.commit(await consumer.beginning_offsets(partitions))
