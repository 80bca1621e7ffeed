"""Work on several batches at once, and finish them strictly in the order in which they were read."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import NamedTuple

from tonedown.contract import metrics
from tonedown.contract.records import Outgoing, Record
from tonedown.stream.health import Health
from tonedown.stream.outputs import Outputs, Step


class _InHand(NamedTuple):
    records: Sequence[Record]
    outputs: asyncio.Task[Outputs]


class Delivery:
    """`finished` holds, for each partition, the offset below which every output is confirmed. Only that is committed.

    A `turn` lasts from one rebalance to the next. Records read in an earlier turn are dropped: they will be read again.
    """

    def __init__(
        self, step: Step, publish: Callable[[list[Outgoing]], Awaitable[None]], health: Health, most: int
    ) -> None:
        self._step, self._publish, self._health, self._most = step, publish, health, most
        self._batches: deque[_InHand] = deque()
        self._changed = asyncio.Condition()
        self._finishing: asyncio.Task[None] | None = None
        self.finished: dict[int, int] = {}
        self.turn = 0

    @property
    def oldest_timestamp(self) -> int | None:
        return min((record.timestamp for batch in self._batches for record in batch.records), default=None)

    async def submit(self, records: Sequence[Record], turn: int) -> None:
        """Waits for room, which keeps a backlog in Kafka."""
        async with self._changed:
            await self._changed.wait_for(lambda: len(self._batches) < self._most or turn != self.turn)
            if turn == self.turn:
                work = self._health.retry(f"batch {id(records)}", partial(self._step, records))
                self._batches.append(_InHand(records, asyncio.create_task(work)))
                self._changed.notify_all()

    async def run(self) -> None:
        """Never returns. If it raises, the worker must exit."""
        while True:
            async with self._changed:
                await self._changed.wait_for(lambda: self._batches)
                self._finishing = asyncio.create_task(self._finish(self._batches[0]))
            await asyncio.wait([self._finishing])
            if not self._finishing.cancelled():
                self._finishing.result()
            async with self._changed:
                self._changed.notify_all()

    async def _finish(self, batch: _InHand) -> None:
        outputs = await batch.outputs
        with metrics.STAGE.labels("publish").time():
            for waiting in filter(None, (outputs.first, outputs.then)):
                await self._health.retry("publish", partial(self._publish, waiting))
        self.finished |= {record.partition: record.offset + 1 for record in batch.records}
        self._batches.popleft()
        self._health.beat()
        for (counter, label), count in outputs.counts.items():
            counter.labels(label).inc(count)

    async def end_turn(self, seconds: float) -> dict[int, int]:
        """Take no more, finish what can be finished in time, abandon the rest, and hand over the offsets to commit."""
        async with self._changed:
            self.turn += 1
            self._changed.notify_all()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._changed.wait_for(lambda: not self._batches)
            for task in filter(None, [self._finishing, *(batch.outputs for batch in self._batches)]):
                task.cancel()
            self._batches.clear()
            finished, self.finished = self.finished, {}
        return finished
