"""Send the outbox's outcomes to Kafka, in order and at least once. Only the leading replica may call this."""

import asyncio
from collections.abc import Sequence
from typing import Any

import orjson
from sqlalchemy import select

from tonedown.adapters.kafka.publish import Publisher
from tonedown.config.settings import Settings
from tonedown.contract import metrics
from tonedown.contract.records import Outgoing
from tonedown.desk.database import Database, delete_where
from tonedown.desk.tables import OUTBOX

_AT_ONCE = 2_000
_BEFORE_ANY_RETRY = 1  # as a time


def _record(body: bytes, topic: str) -> Outgoing:
    outcome = orjson.loads(body)
    return Outgoing(topic, outcome["id"].encode(), None if "deleted" in outcome else body, (), 0)


class Outbox:
    def __init__(self, database: Database, publisher: Publisher, settings: Settings) -> None:
        self._database, self._publisher, self._settings = database, publisher, settings

    def _waiting(self) -> Sequence[Any]:
        query = select(OUTBOX.c.number, OUTBOX.c.body).where(OUTBOX.c.due.is_(None))
        with self._database.read() as connection:
            return connection.execute(query.order_by(OUTBOX.c.number).limit(_AT_ONCE)).all()

    def _hand_on(self, numbers: list[int]) -> None:
        with self._database.write() as connection:
            if self._settings.webhook_url:
                connection.execute(OUTBOX.update().where(OUTBOX.c.number.in_(numbers)).values(due=_BEFORE_ANY_RETRY))
            else:
                delete_where(connection, OUTBOX.c.number, numbers)

    async def send(self) -> bool:
        """Send some, and return whether there were any. Raises `TryAgain`."""
        if rows := await asyncio.to_thread(self._waiting):
            await self._publisher.publish([_record(row.body, self._settings.outcomes_topic) for row in rows])
            await asyncio.to_thread(self._hand_on, [row.number for row in rows])
            metrics.OUTCOMES.labels("kafka").inc(len(rows))
        return bool(rows)
