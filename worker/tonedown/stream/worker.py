"""A worker: the reader, the agent and the delivery of one role, with the checks that keep its health true."""

import asyncio
import contextlib
from collections.abc import Sequence
from functools import partial

from tonedown.adapters.kafka.publish import Publisher
from tonedown.adapters.redis.cache import RedisCache
from tonedown.adapters.triton.pool import Triton
from tonedown.config.settings import Settings
from tonedown.contract import metrics
from tonedown.contract.errors import TryAgain
from tonedown.contract.models import Priority
from tonedown.contract.records import Record
from tonedown.pipeline.moderate import Pipeline
from tonedown.stream import web
from tonedown.stream.deliver import Delivery
from tonedown.stream.health import Health
from tonedown.stream.inputs import Input, Part, every, run_agent
from tonedown.stream.limits import InputCheck
from tonedown.stream.outputs import Outputs
from tonedown.stream.read import place_new_group
from tonedown.stream.roles import RoleName, role
from tonedown.stream.rulings import follow_rulings


class Worker:
    def __init__(self, name: RoleName, settings: Settings) -> None:
        self._name, self._settings = name, settings
        metrics.WORKER.labels(name).set(1)
        self._health = Health(settings.stuck_timeout)
        self._triton = Triton(settings, name == "classify", self._health.beat)
        self._cache, self._publisher = RedisCache(settings), Publisher(settings)
        self._role = topic, group, size, _ = role(name, settings)
        self._pipeline = Pipeline(settings, self._cache)
        check = InputCheck(self._pipeline).check
        is_long = self._pipeline.is_long if name == "classify" else lambda _: False
        self._delivery = Delivery(
            self._step, self._publisher.publish, self._health, settings.batches_in_flight, is_long, check
        )
        self._input = Input(topic, group, size, self._delivery, self._health, settings)

    async def _step(self, records: Sequence[Record], long: bool) -> Outputs:
        """Make one attempt at a batch, on a Triton server that is picked for that attempt."""
        return await self._role.step(
            records, self._pipeline, await self._triton.pick(Priority.BACKGROUND if long else Priority.NORMAL)
        )

    async def _check_models(self) -> None:
        await self._triton.refresh()
        if self._name == "rewrite":
            self._pipeline.rewriter(await self._triton.pick())  # raises if one that it needs is missing

    async def _watch_policy(self) -> None:
        self._pipeline.policy_file.reload()

    async def _watch_triton(self) -> None:
        if self._delivery.oldest_timestamp is None:
            await self._health.watch("triton", self._check_models)
        else:
            self._health.report("triton", None)  # the batches speak for themselves

    async def run(self, stop: asyncio.Event) -> None:
        """Run until `stop` is set. If any part fails, raise its error."""
        async with contextlib.AsyncExitStack() as stack:
            self._health.report("triton", TryAgain("start", "starting"))
            server = await web.serve(self._health, self._settings.http_host, self._settings.http_port)
            for close in (server.cleanup, self._triton.close, self._cache.close, self._publisher.close):
                stack.push_async_callback(close)
            parts: list[Part] = [every(1, self._watch_policy), every(5, self._watch_triton), stop.wait]
            if self._name == "classify":
                await place_new_group(self._settings)
                parts.append(partial(follow_rulings, self._pipeline))
            await run_agent(self._name, [self._input], parts, self._health)
