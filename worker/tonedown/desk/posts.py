"""Keep the posts' rows true to their messages and rulings, and put each change of outcome into the outbox."""

import time
from collections.abc import Collection
from typing import Any

import orjson
from sqlalchemy import Connection, bindparam, select

from tonedown.config.settings import Settings
from tonedown.contract.feedback import StoredFeedback
from tonedown.contract.messages import SCHEMA, timestamp_text
from tonedown.desk.database import chunks, delete_where, rows_where
from tonedown.desk.state import BLANK, Facts, derive
from tonedown.desk.tables import MESSAGES, OUTBOX, POSTS, RULINGS
from tonedown.history.released import upgraded

VERDICT, REWRITE = "verdict", "rewrite"  # the kinds of message


def now_ms() -> int:
    return int(time.time() * 1000)


def facts_of(connection: Connection, posts: Collection[str]) -> dict[str, Facts]:
    facts = {post: Facts([], [], []) for post in posts}
    for row in rows_where(connection, select(MESSAGES), MESSAGES.c.post, posts):
        if row.kind == VERDICT:
            facts[row.post].verdicts.append(upgraded(orjson.loads(row.body)))
        else:
            facts[row.post].rewrites.append(orjson.loads(row.body))
    for row in rows_where(connection, select(RULINGS).order_by(RULINGS.c.number), RULINGS.c.post, posts):
        if not row.pending:
            facts[row.post].rulings.append((row.at, StoredFeedback.model_validate_json(row.body)))
    return facts


def known(connection: Connection, posts: Collection[str]) -> set[str]:
    return {row.post for row in rows_where(connection, select(POSTS.c.post), POSTS.c.post, posts)}


def watch(connection: Connection, posts: set[str]) -> None:
    """Give the posts a row, so that every verdict on them is kept from now on."""
    if new := posts - known(connection, posts):
        connection.execute(POSTS.insert(), [{"post": p, "revision": 0, "changed_at": now_ms(), **BLANK} for p in new])


def _announced(body: bytes | None) -> dict[str, Any] | None:
    parsed = orjson.loads(body) if body else {}
    return parsed["outcome"] if parsed.get("announced") else None


def _message(before: bytes | None, after: bytes | None, at: str) -> bytes | None:
    """Return what the outbox gets for a change of a row's body. The form for a tombstone is the webhook's."""
    if before == after:
        return None
    if outcome := _announced(after):
        return orjson.dumps({"schema": SCHEMA, **outcome, "at": at})
    outcome = _announced(before)
    return (outcome and orjson.dumps({"schema": SCHEMA, "id": outcome["id"], "deleted": True, "at": at})) or None


def refresh(connection: Connection, posts: Collection[str], settings: Settings) -> None:
    """Derive the posts' rows again. A post of which nothing is left loses its row."""
    for chunk in chunks(posts):
        old = {row.post: row for row in rows_where(connection, select(POSTS), POSTS.c.post, chunk)}
        now, at = now_ms(), timestamp_text(time.time())
        added, changed, gone, outbox = [], [], [], []
        for post, facts in facts_of(connection, chunk).items():
            before = old[post].body if post in old else None
            row = derive(facts, bool(_announced(before)), settings)
            if message := _message(before, row["body"], at):
                outbox.append({"post": post, "body": message})
            if not any(facts):
                gone.append(post)
            elif post not in old:
                added.append({"post": post, "revision": 1, "changed_at": now, **row})
            elif (before, old[post].signature) != (row["body"], row["signature"]):
                revision = old[post].revision + (before != row["body"])
                changed.append({"name": post, "revision": revision, "changed_at": now, **row})
        delete_where(connection, POSTS.c.post, gone)
        update = POSTS.update().where(POSTS.c.post == bindparam("name"))
        for statement, rows in ((POSTS.insert(), added), (update, changed), (OUTBOX.insert(), outbox)):
            if rows:
                connection.execute(statement, rows)
