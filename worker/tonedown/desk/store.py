"""Write what the topics bring into the database. Each method is one transaction, and repeating it changes nothing."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import Connection, select

from tonedown.config.settings import Settings
from tonedown.contract.digest import digest
from tonedown.contract.feedback import Feedback, StoredFeedback, read_feedback
from tonedown.contract.messages import Rewrite, Verdict
from tonedown.contract.records import Record, source
from tonedown.desk import erasing, posts
from tonedown.desk.database import Database, chunks, delete_where, rows_where
from tonedown.desk.tables import MESSAGES, POSTS, RULINGS
from tonedown.history import stored
from tonedown.history.erasures import (
    Cutoff,
    Erasures,
    key_subject,
    known_at,
    of_erasures,
    of_tombstones,
    subject,
    subjects_of,
    subjects_of_feedback,
)

_SHAPES: dict[str, TypeAdapter[Any]] = {posts.VERDICT: TypeAdapter(Verdict), posts.REWRITE: TypeAdapter(Rewrite)}
_log = logging.getLogger(__name__)
_DAY_MS = 86_400_000
_PENDING_AT_ONCE = 2_000


class _Read(NamedTuple):
    message: stored.Message
    body: bytes
    post: str
    verdict: str
    key: str | None


class Pending(NamedTuple):
    """A ruling whose post has to be looked up in Kafka. `post_id` is None if it names only a verdict."""

    name: str
    post_id: str | None
    verdict_id: str | None


def _read(records: Iterable[Record], kind: str) -> list[_Read]:
    read = {}
    for record in records:
        if record.value and (
            message := stored.parse(record.value, stored.VERDICT if kind == posts.VERDICT else stored.REWRITE)
        ):
            key = None if record.key == message["id"].encode() else key_subject(record.key)
            names = subject("post", message["id"]), subject("verdict", message["verdict_id"]), key
            read[message["verdict_id"]] = _Read(message, record.value, *names)
    return [*read.values()]


def _is_valid(read: _Read, kind: str) -> bool:
    """Check all of a message before it is stored, since a wrong one would fail every later change of its post."""
    try:
        _SHAPES[kind].validate_python(read.message, strict=True)
        known_at(read.message)
    except ValueError:
        _log.warning("passed over a malformed %s: only Tonedown should write to its topic", kind)
        return False
    return kind == posts.REWRITE or read.message.keys() >= {"rule", "signals"}


class Store:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings

    def _keep(self, connection: Connection, read: Sequence[_Read], kind: str) -> None:
        """Store the messages that are new and not erased, and refresh their posts."""
        read = [one for one in read if _is_valid(one, kind)]
        erased = erasing.stored_erasures(connection, (n for one in read for n in subjects_of(one.message, one.key)))
        kept = [one for one in read if not erased.cover(one.message, one.key)]
        changed = erasing.purge(connection, erased) if len(kept) < len(read) else set()
        query = select(MESSAGES.c.verdict).where(MESSAGES.c.kind == kind)
        had = {row.verdict for row in rows_where(connection, query, MESSAGES.c.verdict, [one.verdict for one in kept])}
        if new := [one for one in kept if one.verdict not in had]:
            rows = [{"verdict": n.verdict, "kind": kind, "post": n.post, "key": n.key, "body": n.body} for n in new]
            connection.execute(MESSAGES.insert(), rows)
        posts.refresh(connection, changed | {one.post for one in new}, self._settings)

    def add_verdicts(self, records: Sequence[Record]) -> None:
        """Keep the verdicts on posts that are held or known already, and then apply the tombstones."""
        read = _read(records, posts.VERDICT)
        wanted = {one.post for one in read if one.message["decision"] != "allow"}
        with self._database.write() as connection:
            wanted |= posts.known(connection, {one.post for one in read} - wanted)
            self._keep(connection, [one for one in read if one.post in wanted], posts.VERDICT)
        self.erase(of_tombstones(records))

    def add_rewrites(self, records: Sequence[Record]) -> None:
        read = _read(records, posts.REWRITE)
        with self._database.write() as connection:
            self._keep(connection, read, posts.REWRITE)

    def add_erasures(self, records: Sequence[Record]) -> None:
        self.erase(of_erasures(records))

    def erase(self, cutoffs: Iterable[tuple[str, Cutoff]]) -> None:
        if (erased := Erasures(cutoffs)).cutoffs:
            with self._database.write() as connection:
                posts.refresh(connection, changed := erasing.purge(connection, erased), self._settings)
            if changed:
                self._database.scrub()

    def add_feedback(self, records: Sequence[Record]) -> None:
        named = ((digest(source(r), size=16), *timed) for r in records for timed in read_feedback([r]))
        self.add_rulings({name: (timestamp, feedback) for name, timestamp, feedback in named})

    def add_rulings(self, timed: Mapping[str, tuple[int, Feedback]]) -> None:
        """Keep the feedback that decides a post, each under its `ruling_id` or else under the name given here.

        It counts at once if its verdict is stored. Otherwise it is pending: only Kafka has all of a post's versions.
        """
        rulings = {
            digest(feedback.ruling_id, size=16) if feedback.ruling_id else name: (at, feedback)
            for name, (at, feedback) in timed.items()
            if feedback.decision and not feedback.advisory and (feedback.id or feedback.verdict_id)
        }
        with self._database.write() as connection:
            for row in rows_where(connection, select(RULINGS.c.name), RULINGS.c.name, [*rulings]):
                del rulings[row.name]
            names = [name for _, feedback in rulings.values() for name in subjects_of_feedback(feedback)]
            erased, query = erasing.stored_erasures(connection, names), select(MESSAGES.c.verdict, MESSAGES.c.post)
            query = query.where(MESSAGES.c.kind == posts.VERDICT)
            post_of = {row.verdict: row.post for row in rows_where(connection, query, MESSAGES.c.verdict, names)}
            rows = []
            for name, (at, feedback) in rulings.items():
                if not erased.cover_feedback(at, feedback):
                    post = post_of.get(subject("verdict", feedback.verdict_id or ""))
                    rows.append(
                        {
                            "name": name,
                            "post": post or (subject("post", feedback.id) if feedback.id else None),
                            "pending": not post,
                            "moderator": digest(feedback.moderator),
                            "at": at,
                            "body": feedback.model_dump_json(exclude_none=True).encode(),
                        }
                    )
            if rows:
                connection.execute(RULINGS.insert(), rows)
            posts.refresh(connection, {str(row["post"]) for row in rows if not row["pending"]}, self._settings)

    def pending(self) -> list[Pending]:
        query = select(RULINGS).where(RULINGS.c.pending).order_by(RULINGS.c.number).limit(_PENDING_AT_ONCE)
        with self._database.read() as connection:
            rulings = [(row.name, StoredFeedback.model_validate_json(row.body)) for row in connection.execute(query)]
        return [Pending(name, feedback.id, feedback.verdict_id) for name, feedback in rulings]

    def watch(self, post_ids: Iterable[str]) -> None:
        """Call this before a lookup, so that an edit that comes during it is kept."""
        with self._database.write() as connection:
            posts.watch(connection, {subject("post", name) for name in post_ids})

    def add_looked_up(self, records: Sequence[Record], rulings: Sequence[Pending] = ()) -> None:
        """Keep the verdicts that a lookup found, and let the rulings count, unless their post is unknown or erased."""
        read = _read(records, posts.VERDICT)
        post_of = {ruling.name: subject("post", ruling.post_id) for ruling in rulings if ruling.post_id}
        with self._database.write() as connection:
            for name, post in post_of.items():
                connection.execute(RULINGS.update().where(RULINGS.c.name == name), {"post": post, "pending": False})
            self._keep(connection, read, posts.VERDICT)
            erased = erasing.stored_erasures(connection, post_of.values()).cutoffs
            left = {row.post for row in rows_where(connection, select(MESSAGES.c.post), MESSAGES.c.post, erased)}
            lost = {None, *(erased.keys() - left)}
            delete_where(connection, RULINGS.c.name, [r.name for r in rulings if post_of.get(r.name) in lost])
            posts.refresh(connection, {*post_of.values()}, self._settings)

    def claim(self, revisions: Mapping[str, int], step: int = 1) -> set[str]:
        """Add `step` to the revision of each post, by id, that still has the given one, and return their ids.

        Of two moderators who saw the same revision, only the first gets the post.
        """
        ids = {subject("post", name): name for name in revisions}
        with self._database.write() as connection:
            rows = rows_where(connection, select(POSTS.c.post, POSTS.c.revision), POSTS.c.post, ids)
            claimed = [row.post for row in rows if row.revision == revisions[ids[row.post]]]
            for chunk in chunks(claimed):
                connection.execute(
                    POSTS.update().where(POSTS.c.post.in_(chunk)).values(revision=POSTS.c.revision + step)
                )
        return {ids[post] for post in claimed}

    def expire(self) -> bool:
        """Forget some of what is past the retention, and return whether there was any."""
        with self._database.write() as connection:
            expired = erasing.expire(connection, posts.now_ms() - int(self._settings.desk_retention_days * _DAY_MS))
        if expired:
            self._database.scrub()
        return expired
