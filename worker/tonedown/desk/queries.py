"""What the page and the metrics read from the database. Each query follows an index, and has a limit."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import orjson
from sqlalchemy import Connection, func, select

from tonedown.behaviour import copies
from tonedown.contract.digest import digest
from tonedown.contract.messages import timestamp_text
from tonedown.desk.database import rows_where
from tonedown.desk.state import filter_value
from tonedown.desk.tables import OUTBOX, POSTS, RULINGS
from tonedown.history.urgency import ORDINARY

MOST_COUNTED, MOST_AT_ONCE, _LOG_LINES = 10_000, 1_000, 100
_NEIGHBOURS = 5_000  # on each side in time, among which a post's copies are sought
_UNRULED = ("waiting", "flagged")
_RECORDED = ("waiting", "flagged", "removed", "restored")


def count(connection: Connection, *conditions: Any) -> int:
    """Return the number of rows that meet the conditions, up to `MOST_COUNTED`."""
    capped = select(1).where(*conditions).limit(MOST_COUNTED).subquery()
    return connection.scalar(select(func.count()).select_from(capped)) or 0


def selection(state: str, filters: Mapping[str, str]) -> list[Any]:
    return [POSTS.c.state == state, *(POSTS.c[name] == filter_value(name, value) for name, value in filters.items())]


def queue(connection: Connection, state: str, filters: Mapping[str, str], most: int) -> Sequence[Any]:
    """Return posts in a state. Those that wait come urgent first and then oldest first, and others newest first."""
    query = select(POSTS).where(*selection(state, filters)).limit(most)
    if state == "waiting":
        return connection.execute(query.order_by(POSTS.c.urgency, POSTS.c.since)).all()
    parts = (query.where(POSTS.c.urgency == urgency).order_by(POSTS.c.since.desc()) for urgency in range(ORDINARY + 1))
    return sorted((row for part in parts for row in connection.execute(part)), key=lambda row: -row.since)[:most]


def posts_named(connection: Connection, posts: Collection[str]) -> list[Any]:
    return [row for row in rows_where(connection, select(POSTS), POSTS.c.post, posts) if row.body]


def copies_of(connection: Connection, post: str) -> list[Any]:
    """Return the held posts that nobody has ruled on and that are near copies of this one, without it."""
    own = connection.execute(select(POSTS).where(POSTS.c.post == post)).first()
    if not own or not own.signature:
        return []
    alike = []
    sides = (POSTS.c.since < own.since, POSTS.c.since.desc()), (POSTS.c.since >= own.since, POSTS.c.since)
    for state in _UNRULED:
        for side, order in sides:
            near = select(POSTS.c.post, POSTS.c.signature).where(
                POSTS.c.state == state, POSTS.c.urgency == own.urgency, side
            )
            rows = connection.execute(near.order_by(order).limit(_NEIGHBOURS))
            alike += [name for name, other in rows if other and name != post and copies.are_alike(own.signature, other)]
    return posts_named(connection, alike[: MOST_AT_ONCE - 1])


def records_of(connection: Connection, authors: Collection[str]) -> Mapping[str, Counter[str]]:
    """Return how many of each author's posts are in each state."""
    query = select(POSTS.c.author, POSTS.c.state, func.count()).where(POSTS.c.state.in_(_RECORDED))
    records = defaultdict[str, Counter[str]](Counter)
    for author, state, number in rows_where(
        connection, query.group_by(POSTS.c.author, POSTS.c.state), POSTS.c.author, authors
    ):
        records[author][state] = number
    return records


def log(connection: Connection, moderator: str | None, skip: int) -> list[dict[str, Any]]:
    """Return the latest rulings, after the first `skip` of them."""
    query = select(RULINGS).order_by(RULINGS.c.at.desc(), RULINGS.c.number.desc()).offset(skip).limit(_LOG_LINES)
    rows = connection.execute(query.where(RULINGS.c.moderator == digest(moderator)) if moderator else query).all()
    ids = {row.post: orjson.loads(row.body)["outcome"]["id"] for row in posts_named(connection, {r.post for r in rows})}
    lines = [orjson.loads(row.body) for row in rows]
    return [
        {name: line.get(name) for name in ("decision", "moderator", "note", "undoes")}
        | {"id": ids.get(row.post, line.get("id")), "at": timestamp_text(row.at / 1000)}
        for row, line in zip(rows, lines, strict=True)
    ]


def waiting(connection: Connection, urgent: bool) -> tuple[int, int | None]:
    """Return how many urgent or ordinary posts wait, and the time of the oldest."""
    urgencies = range(ORDINARY) if urgent else [ORDINARY]
    conditions = [(POSTS.c.state == "waiting", POSTS.c.urgency == urgency) for urgency in urgencies]
    times = (connection.scalar(select(func.min(POSTS.c.since)).where(*both)) for both in conditions)
    return sum(count(connection, *both) for both in conditions), min(filter(None, times), default=None)


def webhook_backlog(connection: Connection) -> tuple[int, str | None]:
    """Return how many outcomes wait for the webhook, and why one of them last failed."""
    error = connection.scalar(select(OUTBOX.c.error).where(OUTBOX.c.error > "").limit(1))
    return count(connection, OUTBOX.c.due > 0), error
