"""Work on several batches at once, and finish them in the order in which they were read.

Long posts have a lane of their own, so that short ones pass them. A post never passes one with the same key.
"""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import NamedTuple

from tonedown.adapters.kafka.fetch import record_size
from tonedown.contract import metrics
from tonedown.contract.errors import BadRecord
from tonedown.contract.records import Outgoing, Record
from tonedown.stream.health import Health
from tonedown.stream.outputs import Outputs, Step

_MOST_LONG_BYTES = 4 << 20
_MOST_LONG_BATCHES = 256


class _InHand(NamedTuple):
    number: int
    records: Sequence[Record]
    outputs: asyncio.Task[Outputs]


@dataclass
class _Lane:
    working: asyncio.Semaphore
    batches: deque[_InHand] = field(default_factory=deque)
    finishing: asyncio.Task[None] | None = None


class Delivery:
    """`finished` holds, for each partition, the offset below which every output is confirmed. Only that is committed.

    A `generation` lasts from one rebalance to the next. Records read in an earlier one are dropped, and read again.
    """

    def __init__(
        self,
        step: Step,
        publish: Callable[[list[Outgoing]], Awaitable[None]],
        health: Health,
        most: int,
        is_long: Callable[[Record], bool] = lambda _: False,
        check: Callable[[Sequence[BadRecord | None]], Awaitable[None]] | None = None,
    ) -> None:
        self._step, self._publish, self._health, self._most = step, publish, health, most
        self._is_long, self._check, self._numbers = is_long, check, count()
        self._short, self._long = self._lanes = _Lane(asyncio.Semaphore(most)), _Lane(asyncio.Semaphore(most))
        self._changed, self._publishing = asyncio.Condition(), asyncio.Lock()
        self._taken: dict[int, int] = {}  # for each partition, the offset after the last record taken in hand
        self.finished: dict[int, int] = {}
        self.generation = 0

    def _records(self, *lanes: _Lane) -> list[Record]:
        return [record for lane in lanes for batch in lane.batches for record in batch.records]

    @property
    def oldest_timestamp(self) -> int | None:
        return min((record.timestamp for record in self._records(*self._lanes)), default=None)

    def _has_room(self) -> bool:
        size = sum(record_size(record) + 1_000 for record in self._records(self._long))
        return (
            len(self._short.batches) < self._most
            and len(self._long.batches) < _MOST_LONG_BATCHES
            and size < _MOST_LONG_BYTES
        )

    async def submit(self, records: Sequence[Record], generation: int) -> None:
        """Start work on the records. It waits for room, which keeps a backlog in Kafka."""
        async with self._changed:
            await self._changed.wait_for(lambda: self._has_room() or generation != self.generation)
            if generation != self.generation:
                return
            held = {(record.partition, record.key) for record in self._records(self._long)}
            short, long = list[Record](), list[Record]()
            for record in records:
                if (record.key is not None and (record.partition, record.key) in held) or self._is_long(record):
                    held.add((record.partition, record.key))
                    long.append(record)
                else:
                    short.append(record)
            for lane, part in zip(self._lanes, (short, long), strict=True):
                if part:
                    lane.batches.append(_InHand(next(self._numbers), part, asyncio.create_task(self._work(lane, part))))
            self._taken |= {record.partition: record.offset + 1 for record in records}
            self._changed.notify_all()

    async def _work(self, lane: _Lane, records: Sequence[Record]) -> Outputs:
        async with lane.working:
            metrics.QUEUED.labels("kafka").observe(max(time.time() - records[0].timestamp / 1000, 0))
            return await self._health.retry(f"batch {id(records)}", partial(self._step, records, lane is self._long))

    def _due(self, lane: _Lane) -> bool:
        """Say whether the lane's first batch may finish. A long one waits for short ones that may hold its keys."""
        return bool(lane.batches) and not (
            self._short.batches and self._short.batches[0].number < lane.batches[0].number
        )

    async def run(self) -> None:
        """Finish batches for ever. If this raises, the worker must exit."""
        await asyncio.gather(*map(self._run_lane, self._lanes))

    async def _run_lane(self, lane: _Lane) -> None:
        while True:
            async with self._changed:
                await self._changed.wait_for(partial(self._due, lane))
                lane.finishing = asyncio.create_task(self._finish(lane))
            await asyncio.wait([lane.finishing])
            if not lane.finishing.cancelled():
                lane.finishing.result()
            async with self._changed:
                self._changed.notify_all()

    async def _finish(self, lane: _Lane) -> None:
        outputs = await lane.batches[0].outputs
        if self._check:
            await self._health.retry("check", partial(self._check, outputs.errors))
        async with self._publishing:
            with metrics.STAGE.labels("publish").time():
                for waiting in (outputs.first, outputs.then):
                    if waiting:
                        await self._health.retry("publish", partial(self._publish, waiting))
        done, reached = lane.batches.popleft(), dict(self._taken)
        for record in self._records(*self._lanes):
            reached[record.partition] = min(reached[record.partition], record.offset)
        self.finished |= {record.partition: reached[record.partition] for record in done.records}
        self._health.beat()
        for (counter, label), number in outputs.counts.items():
            counter.labels(label).inc(number)

    async def end_generation(self, seconds: float) -> dict[int, int]:
        """Take no more, finish what can be finished in time, abandon the rest, and hand over the offsets to commit."""
        async with self._changed:
            self.generation += 1
            self._changed.notify_all()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._changed.wait_for(lambda: not any(lane.batches for lane in self._lanes))
            for lane in self._lanes:
                if lane.finishing:
                    lane.finishing.cancel()
                for batch in lane.batches:
                    batch.outputs.cancel()
                lane.batches.clear()
            finished, self.finished, self._taken = self.finished, {}, {}
        return finished
