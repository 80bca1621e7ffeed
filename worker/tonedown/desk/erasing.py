"""Delete what is erased, and what is past the retention."""

from collections.abc import Iterable

import orjson
from sqlalchemy import Connection, select

from tonedown.contract import metrics
from tonedown.contract.feedback import StoredFeedback
from tonedown.desk.database import chunks, delete_where, rows_where
from tonedown.desk.tables import ERASURES, MESSAGES, POSTS, RULINGS
from tonedown.history.erasures import Cutoff, Erasures

_EXPIRED_AT_ONCE = 1_000


def stored_erasures(connection: Connection, subjects: Iterable[str]) -> Erasures:
    """Return the erasures of these subjects. `subjects` is not read if nothing has been erased."""
    if connection.scalar(select(ERASURES.c.subject).limit(1)) is None:
        return Erasures()
    rows = rows_where(connection, select(ERASURES), ERASURES.c.subject, set(subjects))
    return Erasures((row.subject, Cutoff(*orjson.loads(row.body))) for row in rows)


def _purge_posts(connection: Connection, posts: list[str], erased: Erasures) -> None:
    messages = rows_where(connection, select(MESSAGES), MESSAGES.c.post, posts)
    gone = {row.verdict for row in messages if erased.cover(orjson.loads(row.body), row.key)}
    delete_where(connection, MESSAGES.c.verdict, gone)
    emptied = {row.post for row in messages} - {row.post for row in messages if row.verdict not in gone}
    rulings = rows_where(connection, select(RULINGS), RULINGS.c.post, posts)
    covered = [
        row.number
        for row in rulings
        if (row.post in emptied and not row.pending)
        or erased.cover_feedback(row.at, StoredFeedback.model_validate_json(row.body))
    ]
    delete_where(connection, RULINGS.c.number, covered)


def purge(connection: Connection, erased: Erasures) -> set[str]:
    """Delete the messages and rulings that are erased, remember the erasures, and return the posts to refresh."""
    names = [*erased.cutoffs]
    posts = {
        row.post
        for column in (POSTS.c.post, POSTS.c.author, MESSAGES.c.key, MESSAGES.c.verdict, RULINGS.c.post)
        for row in rows_where(connection, select(column.table.c.post), column, names)
    }
    for chunk in chunks(posts):
        _purge_posts(connection, chunk, erased)
    erased.add(stored_erasures(connection, erased.cutoffs).cutoffs.items())
    delete_where(connection, ERASURES.c.subject, erased.cutoffs)
    rows = [{"subject": n, "body": orjson.dumps([*at])} for n, at in erased.cutoffs.items()]
    if rows:
        connection.execute(ERASURES.insert(), rows)
    return posts


def expire(connection: Connection, before: int) -> bool:
    """Forget some of the posts that last changed before that time. Return whether there were any."""
    old = select(POSTS.c.post, POSTS.c.state).where(POSTS.c.changed_at < before).limit(_EXPIRED_AT_ONCE)
    rows = connection.execute(old).all()
    for table in (POSTS, MESSAGES, RULINGS):
        delete_where(connection, table.c.post, [row.post for row in rows])
    metrics.DESK_EXPIRED.inc(sum(row.state == "waiting" for row in rows))
    return bool(rows)
