"""Read a topic in its group: micro-batches by size and time, rebalances, and commits."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition, errors
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor

from tonedown.adapters.kafka import connect, topics
from tonedown.adapters.kafka.fetch import record_size
from tonedown.config.settings import Settings
from tonedown.contract import metrics
from tonedown.contract.errors import Fatal, TryAgain
from tonedown.contract.records import Record
from tonedown.stream.deliver import Delivery
from tonedown.stream.health import Health

_COMMIT_SECONDS = 3
_PROBATION_SECONDS = 10  # after rejoining on a refusal, in which another one is final
_NEVER_MS = 2**31 - 1
_REFUSED = (
    errors.GroupAuthorizationFailedError,
    errors.TopicAuthorizationFailedError,
    errors.InvalidSessionTimeoutError,
)
_log = logging.getLogger(__name__)


class Batch(NamedTuple):
    records: Sequence[Record]
    generation: int


def _cut(records: Sequence[Record], most_bytes: int) -> Iterator[Sequence[Record]]:
    start = size = 0
    for end, record in enumerate(records, start=1):
        size += record_size(record)
        if size >= most_bytes or end == len(records):
            yield records[start:end]
            start, size = end, 0


async def place_new_group(settings: Settings) -> None:
    """Commit a new group's starting point. A partition that is added later has none, and is read from its start."""
    if settings.start_from == "earliest":
        return
    partitions = await topics.require(settings, [settings.topic])
    try:
        await _place(settings, partitions)
    except errors.KafkaError as error:
        raise Fatal(f"cannot join the group {settings.classify_group}: {type(error).__name__}") from None


async def _place(settings: Settings, partitions: list[TopicPartition]) -> None:
    async with connect.new_consumer(settings, group_id=settings.classify_group) as consumer:
        consumer.assign(partitions)
        if any([await consumer.committed(partition) is not None for partition in partitions]):
            return
        offsets = await consumer.end_offsets(partitions)
        if isinstance(settings.start_from, datetime):
            first_records = await consumer.offsets_for_times(
                dict.fromkeys(partitions, int(settings.start_from.timestamp() * 1000))
            )
            offsets |= {partition: first.offset for partition, first in first_records.items() if first}
        with contextlib.suppress(errors.CommitFailedError):  # another replica was first, and has joined
            await consumer.commit(offsets)


class Reader(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(
        self, topic: str, group: str, size: int, delivery: Delivery, health: Health, settings: Settings
    ) -> None:
        self._topic, self._size, self._delivery, self._health, self._settings = topic, size, delivery, health, settings
        self._committed: dict[int, int] = {}
        self._handed_on: dict[int, int] = {}  # for each partition, the offset after the last record in a batch
        self._assigned_generation = -1
        self._firsts: dict[TopicPartition, tuple[int, int]] = {}  # each partition's oldest record: its offset and time
        self._recreated, self._handing_over = False, asyncio.Lock()
        self._group, self._probation_until = group, -math.inf
        self._consumer = self._new_consumer()
        metrics.MISSED.labels(topic)

    def _new_consumer(self) -> AIOKafkaConsumer:
        settings = self._settings
        return connect.new_consumer(
            settings,
            group_id=self._group,
            auto_offset_reset="none",  # a silent reset would hide missed posts
            partition_assignment_strategy=[RoundRobinPartitionAssignor],
            max_partition_fetch_bytes=262_144,
            fetch_max_bytes=4 << 20,
            session_timeout_ms=int(settings.session_timeout * 1000),
            heartbeat_interval_ms=1_000,
            rebalance_timeout_ms=int((settings.drain_timeout + _COMMIT_SECONDS + 5) * 1000),
            request_timeout_ms=int(
                max(
                    settings.session_timeout + 7,
                    settings.drain_timeout + _COMMIT_SECONDS + 7,
                    settings.kafka_request_timeout,
                )
                * 1000
            ),
            max_poll_interval_ms=_NEVER_MS,  # a worker that waits for Triton keeps its partitions
        )

    def _subscribe(self) -> None:
        self._health.report(f"group of {self._topic}", TryAgain("group", "joining the consumer group"))
        self._consumer.subscribe([self._topic], listener=self)

    async def start(self) -> None:
        await self._consumer.start()
        self._subscribe()

    async def _reconnect(self, refusal: Exception) -> None:
        """Join again with a new login, since the old one may have expired. Raises `Fatal` if that was just tried."""
        cause = f"Kafka refused to let this worker read {self._topic}: {type(refusal).__name__}"
        if time.monotonic() < self._probation_until:
            raise Fatal(cause) from None
        _log.warning("%s; logging in again", cause)
        consumer = self._new_consumer()
        try:
            await consumer.start()  # first, because other tasks use `_consumer` meanwhile
        except errors.KafkaError:
            await consumer.stop()
            raise Fatal(cause) from None
        await self.stop()
        self._consumer, self._probation_until = consumer, math.inf
        self._subscribe()

    async def batches(self) -> AsyncIterator[Batch]:
        while True:
            if self._recreated:
                await self._start_over()
            records, generation = await self._gather()
            self._handed_on |= {record.partition: record.offset + 1 for record in records}
            for first in (record for record in records if record.offset == 0):  # `watch_topic` may not have seen it yet
                self._firsts.setdefault(TopicPartition(self._topic, first.partition), (0, first.timestamp))
            for part in _cut(records, self._settings.batch_bytes):
                metrics.BATCH_SIZE.labels(self._topic).observe(len(part))
                yield Batch(part, generation)

    async def _gather(self) -> Batch:
        """Wait up to a second for a record, and then until the batch is full or its time is up."""
        records = await self._fetch(1.0, self._size)
        if not records:
            await self._pass_markers()
        generation, deadline = self._delivery.generation, time.monotonic() + self._settings.batch_wait_ms / 1000
        latest, size = records, 0
        while 0 < len(records) < self._size and (left := deadline - time.monotonic()) > 0:
            if (size := size + sum(map(record_size, latest))) >= self._settings.batch_bytes:
                break
            latest = await self._fetch(left, self._size - len(records))
            if generation != self._delivery.generation:
                records, size, generation = [], 0, self._delivery.generation
            records += latest
        return Batch(records, generation)

    async def _fetch(self, seconds: float, most: int) -> list[Record]:
        try:
            fetched = await self._consumer.getmany(timeout_ms=seconds * 1000, max_records=most)
            return [record for records in fetched.values() for record in records]
        except errors.NoOffsetForPartitionError as error:
            # All at once, because each question about offsets waits half a second behind a fetch.
            generation = self._delivery.generation
            await self._restart(dict.fromkeys([error.args[0], *await self._uncommitted()]), generation)
        except errors.OffsetOutOfRangeError as error:
            await self._restart(error.args[0], self._delivery.generation)
        except _REFUSED as error:
            await self._reconnect(error)
        except errors.KafkaError as error:
            if not error.retriable:
                raise
            await asyncio.sleep(0.5)
        return []

    async def _uncommitted(self) -> list[TopicPartition]:
        """Return the partitions that the group has never read."""
        unseen = [partition for partition in self._consumer.assignment() if partition.partition not in self._committed]
        with contextlib.suppress(errors.KafkaError):
            offsets = await asyncio.gather(*map(self._consumer.committed, unseen))
            return [partition for partition, offset in zip(unseen, offsets, strict=True) if offset is None]
        return []

    async def _restart(self, wanted: dict[TopicPartition, int | None], generation: int) -> None:
        """Go to the partitions' oldest records. If that fails, the next fetch reports a partition again.

        `wanted` has the offset that each one lacks, or None where the group has none.
        """
        with contextlib.suppress(errors.KafkaError):
            oldest_by_partition = await self._consumer.beginning_offsets([*wanted])
            if generation != self._delivery.generation or not wanted.keys() <= self._consumer.assignment():
                return
            for partition, oldest in oldest_by_partition.items():
                self._consumer.seek(partition, oldest)
                self._committed[partition.partition] = -1
                if (offset := wanted[partition]) is not None:
                    self._report_gap(partition, oldest - offset)
            # Committing a new partition's start lets us count what retention takes from now on.
            await self._commit({new.partition: oldest_by_partition[new] for new in wanted if wanted[new] is None})

    def _report_gap(self, partition: TopicPartition, missed: int) -> None:
        if missed > 0:
            metrics.MISSED.labels(self._topic).inc(missed)
            _log.error("retention deleted %d unread records of %s partition %d", missed, *partition)
        else:
            _log.error("%s partition %d ends before the committed offset; reading it from the start", *partition)

    async def watch_topic(self) -> None:
        """Notice a recreated topic by its oldest records. Once it has grown past our offsets, it gives no error."""
        places = [TopicPartition(self._topic, n) for n in self._consumer.partitions_for_topic(self._topic) or ()]
        with contextlib.suppress(errors.KafkaError, TimeoutError):
            async with asyncio.timeout(10):
                oldest = await self._consumer.offsets_for_times(dict.fromkeys(places, 0)) if places else {}
            now = {place: (first.offset, first.timestamp) for place, first in oldest.items() if first}
            pairs = ((self._firsts[place], first) for place, first in now.items() if place in self._firsts)
            if any(first != before and first[0] <= before[0] for before, first in pairs):
                self._recreated, self._firsts = True, {}
            self._firsts |= now

    async def _start_over(self) -> None:
        """Read a recreated topic from its start. During a rebalance this does nothing, and is called again."""
        async with self._handing_over:
            if self._assigned_generation != self._delivery.generation:
                return
            _log.error("%s was deleted and made again; reading it from the start", self._topic)
            await self._delivery.end_generation(self._settings.drain_timeout)  # its offsets are the old topic's
            self._recreated, self._assigned_generation = False, self._delivery.generation
            self._committed, self._handed_on = {}, {}
            for place in self._consumer.assignment():
                self._consumer.seek(place, 0)
            await self._commit({place.partition: 0 for place in self._consumer.assignment()})

    async def _commit(self, offsets: dict[int, int]) -> None:
        """Commit the offsets that changed. A failed commit is made again a second later, and at worst costs repeats."""
        changed = {number: offset for number, offset in offsets.items() if self._committed.get(number) != offset}
        with contextlib.suppress(errors.KafkaError, TimeoutError):
            if changed:
                async with asyncio.timeout(_COMMIT_SECONDS):
                    await self._consumer.commit(
                        {TopicPartition(self._topic, n): offset for n, offset in changed.items()}
                    )
                self._committed |= changed

    async def commit(self) -> None:
        await self._commit(self._delivery.finished)

    async def _pass_markers(self) -> None:
        """Move past transaction markers and aborted records, in partitions where every record is finished."""
        generation = self._assigned_generation
        with contextlib.suppress(errors.KafkaError, TimeoutError):
            async with asyncio.timeout(1):
                reached = {at.partition: await self._consumer.position(at) for at in self._consumer.assignment()}
            if generation != self._delivery.generation:
                return
            for number, offset in reached.items():
                if self._handed_on.get(number) in (None, self._delivery.finished.get(number)):
                    self._delivery.finished[number] = self._handed_on[number] = offset

    async def measure_lag(self) -> None:
        """Update the lag metric, or raise `TryAgain` if Kafka does not answer."""
        try:
            async with asyncio.timeout(10):
                ends = await self._consumer.end_offsets(list(self._consumer.assignment()))
                lag = 0
                for partition, end in ends.items():
                    done = self._delivery.finished.get(partition.partition) or await self._consumer.committed(partition)
                    lag += max(end - (done or 0), 0)
        except (errors.KafkaError, TimeoutError):
            raise TryAgain("kafka", f"Kafka at {self._settings.brokers} does not answer") from None
        metrics.LAG.labels(self._topic).set(lag)

    async def _hand_over(self) -> None:
        async with self._handing_over:
            await self._commit(await self._delivery.end_generation(self._settings.drain_timeout))
            self._committed, self._handed_on = {}, {}

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        await self._hand_over()

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        _log.info("reading partitions %s of %s", sorted(partition.partition for partition in assigned), self._topic)
        self._assigned_generation = self._delivery.generation
        self._probation_until = min(self._probation_until, time.monotonic() + _PROBATION_SECONDS)
        self._health.report(f"group of {self._topic}", None)

    async def stop(self) -> None:
        await self._hand_over()
        with contextlib.suppress(errors.KafkaError, TimeoutError):
            await asyncio.wait_for(self._consumer.stop(), _COMMIT_SECONDS)
