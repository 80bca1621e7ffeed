"""Post the outcomes to the site, signed as Standard Webhooks says. Only the leading replica may call this.

An outcome is tried until the endpoint answers 2xx, and a post's next one waits for that. Other posts' do not.
"""

import asyncio
import logging
import random
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import aiohttp
from sqlalchemy import exists, select
from standardwebhooks import Webhook as Signer

from tonedown.contract import metrics
from tonedown.contract.digest import digest
from tonedown.desk.database import Database, delete_where
from tonedown.desk.posts import now_ms
from tonedown.desk.tables import OUTBOX

_AT_ONCE, _CONNECTIONS = 128, 16
_TIMEOUT_SECONDS = 10
_LONGEST_BACKOFF, _LONGEST_PAUSE = 30, 2  # seconds: for one outcome, and between rounds in which all fail
_log = logging.getLogger(__name__)


def _backoff(failures: int) -> float:
    return min(2.0 ** min(failures - 1, 10), _LONGEST_BACKOFF) * random.uniform(0.5, 1)


class Webhook:
    def __init__(self, database: Database, url: str, secret: str) -> None:
        self._database, self._url, self._signer = database, url, Signer(secret)
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_TIMEOUT_SECONDS), trust_env=True)
        self._connections, self._failed_rounds = asyncio.Semaphore(_CONNECTIONS), 0

    def _due(self, most: int) -> Sequence[Any]:
        earlier = OUTBOX.alias()
        waits = exists().where(earlier.c.post == OUTBOX.c.post, earlier.c.number < OUTBOX.c.number)
        query = select(OUTBOX).where(OUTBOX.c.due <= now_ms(), ~waits).order_by(OUTBOX.c.due, OUTBOX.c.number)
        with self._database.read() as connection:
            return connection.execute(query.limit(most)).all()

    async def _post(self, row: Any) -> str | None:
        """Return why the delivery failed, in words that do not hold the address, or None."""
        async with self._connections:
            if not await asyncio.to_thread(self._database.leads):  # another replica may have sent a later outcome
                return "another replica took over"
            name, now, body = f"msg_{digest(row.number, row.body.decode(), size=16)}", datetime.now(UTC), row.body
            headers = {
                "content-type": "application/json",
                "webhook-id": name,
                "webhook-timestamp": str(int(now.timestamp())),
                "webhook-signature": self._signer.sign(name, now, body.decode()),
            }
            try:
                async with self._session.post(self._url, data=body, headers=headers, allow_redirects=False) as answer:
                    return None if 200 <= answer.status < 300 else f"status {answer.status}"
            except (aiohttp.ClientError, TimeoutError) as error:
                return type(error).__name__

    def _note(self, rows: Sequence[Any], errors: Sequence[str | None]) -> None:
        with self._database.write() as connection:
            delete_where(connection, OUTBOX.c.number, [r.number for r, e in zip(rows, errors, strict=True) if not e])
            for row, error in zip(rows, errors, strict=True):
                if error:
                    due = now_ms() + int(1000 * _backoff(row.attempts + 1))
                    retry = {"due": due, "attempts": row.attempts + 1, "error": error}
                    connection.execute(OUTBOX.update().where(OUTBOX.c.number == row.number), retry)

    async def send(self) -> bool:
        """Deliver some, and return whether any got through. While none does, fewer are tried, and less often."""
        if not (rows := await asyncio.to_thread(self._due, _CONNECTIONS if self._failed_rounds else _AT_ONCE)):
            return False
        errors = await asyncio.gather(*map(self._post, rows))
        await asyncio.to_thread(self._note, rows, errors)
        metrics.OUTCOMES.labels("webhook").inc(delivered := errors.count(None))
        if not (delivered or self._failed_rounds):
            _log.warning("the webhook fails (%s); its outcomes wait in the database", errors[0])
        self._failed_rounds = 0 if delivered else self._failed_rounds + 1
        if not delivered:
            await asyncio.sleep(min(_backoff(self._failed_rounds), _LONGEST_PAUSE))
        return bool(delivered)

    async def close(self) -> None:
        await self._session.close()
