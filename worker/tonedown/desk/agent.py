"""The desk as a process: its Faust agent on four topics, its page, and what only the leading replica does."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from aiohttp import web as http
from aiokafka.errors import CommitFailedError, KafkaError
from sqlalchemy import select

from tonedown.adapters.kafka import groups, topics
from tonedown.adapters.kafka.publish import Publisher
from tonedown.adapters.web import address
from tonedown.config.settings import Settings
from tonedown.contract import metrics
from tonedown.contract.digest import digest
from tonedown.contract.errors import Fatal, TryAgain
from tonedown.contract.records import Record
from tonedown.desk import lookup, queries
from tonedown.desk.database import Database
from tonedown.desk.outbox import Outbox
from tonedown.desk.posts import now_ms
from tonedown.desk.routes import Routes
from tonedown.desk.store import Store
from tonedown.desk.tables import GROUPS
from tonedown.desk.webhook import Webhook
from tonedown.english import ENGLISH
from tonedown.pipeline.policy_file import PolicyFile
from tonedown.stream import web
from tonedown.stream.deliver import Delivery
from tonedown.stream.health import Health
from tonedown.stream.inputs import Input, Part, every, run_agent
from tonedown.stream.outputs import Outputs

_BATCH = 2_000  # records in one transaction
_BATCHING = {"batch_bytes": 4 << 20, "batch_wait_ms": 100}


class Desk:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._health = settings, Health(settings.stuck_timeout, ("kafka", "database"))
        self._policy, self._database = PolicyFile(settings.policy, ENGLISH), Database(settings)
        self._store = Store(self._database, settings)
        self._writers = {
            settings.moderated_topic: self._store.add_verdicts,
            settings.rewrites_topic: self._store.add_rewrites,
            settings.feedback_topic: self._store.add_feedback,
            settings.erasures_topic: self._store.add_erasures,
        }
        metrics.WORKER.labels("desk").set(1)

    def _input(self, topic: str, publisher: Publisher) -> Input:
        async def step(records: Sequence[Record], _: bool) -> Outputs:
            await asyncio.to_thread(self._writers[topic], records)
            return Outputs()

        settings, delivery = (
            self._settings.model_copy(update=_BATCHING),
            Delivery(step, publisher.publish, self._health, 1),
        )
        return Input(topic, settings.desk_group, _BATCH, delivery, self._health, settings)

    async def _rewind_for_a_new_database(self) -> None:
        """A database that is new to the group lacks what the group has committed, so the topics are read again."""
        name = digest(group := self._settings.desk_group, size=16)
        query = select(GROUPS).where(GROUPS.c.name == name)
        with self._database.read() as connection:
            if connection.scalar(query):
                return
        try:
            await groups.rewind(self._settings, group, [*self._writers])
        except CommitFailedError:
            raise TryAgain("kafka", f"the group {group} has a desk with another database: stop it, or wait") from None
        except KafkaError as error:
            raise Fatal(f"cannot join the group {group}: {type(error).__name__}") from None
        with self._database.write() as connection:
            if not connection.scalar(query):
                connection.execute(GROUPS.insert(), {"name": name})

    def _as_leader(self, activity: str, pause: float, work: Callable[[], Awaitable[bool]]) -> Part:
        """Return a part that repeats the work while this replica leads, and pauses whenever there was none."""

        async def attempt() -> bool:
            return await asyncio.to_thread(self._database.leads) and await work()

        async def repeat() -> None:
            while True:
                if not await self._health.retry(activity, attempt):
                    await asyncio.sleep(pause)

        return repeat

    async def _resolve_rulings(self) -> bool:
        try:
            return await lookup.resolve_rulings(self._store, self._settings)
        except (Fatal, KafkaError):
            raise TryAgain("kafka", "Kafka does not answer a lookup of verdicts") from None

    def _measure(self) -> dict[str, object]:
        """Update the metrics of the queue and the webhook, and return the same for `doctor`."""
        with self._database.read() as connection:
            waiting = {urgent: queries.waiting(connection, urgent) for urgent in (True, False)}
            backlog, error = queries.webhook_backlog(connection) if self._settings.webhook_url else (0, None)
        for urgent, (count, oldest) in waiting.items():
            metrics.DESK_WAITING.labels(str(urgent).lower()).set(count)
            metrics.DESK_OLDEST.labels(str(urgent).lower()).set(max(now_ms() - oldest, 0) / 1000 if oldest else 0)
        metrics.WEBHOOK_WAITING.set(backlog)
        metrics.WEBHOOK_FAILING.set(bool(error))
        return {
            "waiting": sum(count for count, _ in waiting.values()),
            "webhook_waiting": backlog,
            "webhook_error": error,
        }

    async def _status(self, _: http.Request) -> http.Response:
        try:
            return http.json_response({"errors": self._health.errors, **await asyncio.to_thread(self._measure)})
        except TryAgain as error:
            return http.json_response({"errors": [str(error)]})

    async def _upkeep(self) -> None:
        self._policy.reload()
        await asyncio.to_thread(self._measure)

    async def run(self, stop: asyncio.Event) -> None:
        """Run until `stop` is set. If any part fails, raise its error."""
        settings, health, database = self._settings, self._health, self._database
        async with contextlib.AsyncExitStack() as stack:
            stack.callback(database.close)
            of_outcomes, of_rulings = Publisher(settings), Publisher(settings)  # a failure closes a publisher
            stack.push_async_callback(of_outcomes.close)
            stack.push_async_callback(of_rulings.close)
            application = Routes(database, of_rulings, self._policy, settings).application()
            application.add_routes([http.get("/status", self._status)])
            database.migrate()
            await topics.require(settings, [*self._writers, settings.outcomes_topic])
            await health.retry("start", self._rewind_for_a_new_database)
            parts: list[Part] = [
                self._as_leader("outcomes", 0.1, Outbox(database, of_outcomes, settings).send),
                self._as_leader("lookup", 0.25, self._resolve_rulings),
                self._as_leader("retention", 60, partial(asyncio.to_thread, self._store.expire)),
                every(2, partial(health.watch, "database", self._upkeep)),
                stop.wait,
            ]
            if (url := settings.webhook_url) and (secret := settings.webhook_secret):
                webhook = Webhook(database, url.get_secret_value(), secret.get_secret_value())
                stack.push_async_callback(webhook.close)
                parts.append(self._as_leader("webhook", 0.1, webhook.send))
            server = await web.serve(health, settings.desk_host, settings.desk_port, application, "DESK")
            stack.push_async_callback(server.cleanup)
            print(f"ready: {address(settings.desk_host, settings.desk_port)}", flush=True)
            await run_agent("desk", [self._input(topic, of_outcomes) for topic in self._writers], parts, health)
