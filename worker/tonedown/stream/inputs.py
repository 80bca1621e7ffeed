"""Run an agent on the topics that it reads, with their commits and metrics, until it is stopped or a part fails."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import partial
from typing import Any

from aiokafka.errors import KafkaError

from tonedown.config.settings import Settings
from tonedown.contract import metrics
from tonedown.contract.errors import Fatal, TryAgain
from tonedown.stream.agents import running_agent
from tonedown.stream.deliver import Delivery
from tonedown.stream.health import Health
from tonedown.stream.read import Batch, Reader

Part = Callable[[], Coroutine[Any, Any, Any]]  # it runs for as long as the agent does
_log = logging.getLogger(__name__)


def every(seconds: float, action: Callable[[], Awaitable[None]]) -> Part:
    async def repeat() -> None:
        while True:
            await action()
            await asyncio.sleep(seconds)

    return repeat


class Input:
    """A topic's reader with its delivery."""

    def __init__(
        self, topic: str, group: str, size: int, delivery: Delivery, health: Health, settings: Settings
    ) -> None:
        self.topic, self.group, self.delivery, self._health = topic, group, delivery, health
        self.reader = Reader(topic, group, size, delivery, health, settings)

    async def feed(self, channel: Any) -> None:
        async for batch in self.reader.batches():
            await channel.put(batch)

    async def _note_age(self) -> None:
        oldest = self.delivery.oldest_timestamp
        metrics.OLDEST.labels(self.topic).set(0 if oldest is None else max(time.time() - oldest / 1000, 0))
        if oldest is None:
            self._health.beat()

    @property
    def upkeep(self) -> list[Part]:
        return [
            self.delivery.run,
            every(1, self.reader.commit),
            every(1, self._note_age),
            every(5, partial(self._health.watch, f"lag of {self.topic}", self.reader.measure_lag)),
            every(2, self.reader.watch_topic),
        ]


async def run_agent(name: str, inputs: Sequence[Input], parts: Sequence[Part], health: Health) -> None:
    """Run until any of `parts` ends, and then hand the partitions over. If anything failed, raise its error."""
    deliveries, group = {source.topic: source.delivery for source in inputs}, inputs[0].group
    failed: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def submit(batch: Batch) -> None:
        await deliveries[batch.records[0].topic].submit(*batch)

    async with running_agent(name, group, submit, failed) as channel:
        try:
            await asyncio.gather(*(source.reader.start() for source in inputs))
        except KafkaError as error:
            raise Fatal(f"cannot join the group {group}: {type(error).__name__}") from None
        feeding = [asyncio.create_task(source.feed(channel)) for source in inputs]
        others = [asyncio.create_task(part()) for part in [*parts, *(p for source in inputs for p in source.upkeep)]]
        ended, _ = await asyncio.wait([*feeding, *others, failed], return_when=asyncio.FIRST_COMPLETED)
        _log.info("stopping")
        health.report("stop", TryAgain("stop", "stopping"))
        for task in feeding:
            task.cancel()
        await asyncio.gather(*(source.reader.stop() for source in inputs))
        for task in others:
            task.cancel()
        for done in ended:
            done.result()
