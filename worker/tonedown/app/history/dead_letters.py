"""Dead letters, and which of them are still worth sending again."""

import contextlib
import math
from collections import Counter
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from tonedown.adapters.kafka.follow import batches, follow
from tonedown.config.settings import Settings
from tonedown.contract.messages import Source
from tonedown.contract.records import REVIEWED, Origin, Outgoing, Record, origin, source
from tonedown.formats.posts import PostReader
from tonedown.history import stored
from tonedown.history.erasures import Erasures

_PREFIX = "tonedown."
_Place = tuple[int, int]


class Letter(NamedTuple):
    record: Record
    notes: dict[str, str]
    erased: bool = False  # or deleted

    def origin_in(self, topic: str) -> Origin | None:
        """Return where in that topic the record was first read, or None if it cannot be sent there again."""
        if "truncated" in self.notes or self.notes.get("topic") != topic:
            return None
        with contextlib.suppress(KeyError, ValueError):
            return Origin(int(self.notes["partition"]), int(self.notes["offset"]), int(self.notes.get("replays", 0)))
        return None


@dataclass(frozen=True)
class Wanted:
    code: str | None = None
    key: bytes | None = None
    since: datetime | None = None
    until: datetime | None = None


def _notes(record: Record) -> dict[str, str]:
    ours = ((name, value or b"") for name, value in record.headers if name.startswith(_PREFIX))
    return {name.removeprefix(_PREFIX): value.decode(errors="replace") for name, value in ours}


def is_erased(record: Record, erased: Erasures, reader: PostReader) -> bool:
    """Return whether a record of the input is erased, or the one that a dead letter was made of."""
    if not erased.cutoffs:
        return False
    notes, first = _notes(record), source(record)
    with contextlib.suppress(KeyError, ValueError):
        partition, offset, time = (
            int(notes["partition"]),
            int(notes["offset"]),
            notes.get("timestamp", record.timestamp),
        )
        first = Source(topic=notes["topic"], partition=partition, offset=offset, timestamp=int(time))
    return erased.cover_post(first, record.key, *reader.names_of(record))


async def letters(settings: Settings, wanted: Wanted) -> AsyncGenerator[Letter, None]:
    erased, reader = await stored.erasures(settings), PostReader(settings)
    until = wanted.until.timestamp() * 1000 if wanted.until else math.inf
    async with contextlib.aclosing(follow(settings, settings.dead_topic, wanted.since or True, wait=False)) as records:
        async for record in records:
            notes = _notes(record)
            if (
                wanted.code in (None, notes.get("error"))
                and wanted.key in (None, record.key)
                and record.timestamp < until
            ):
                yield Letter(record, notes, is_erased(record, erased, reader))


class _Due(NamedTuple):
    replays: int
    timestamp: int


class Replay:
    """The input topic is the memory: a replay is a record there, and so is the edit or tombstone that outdates it."""

    def __init__(self, settings: Settings, wanted: Wanted) -> None:
        self._settings, self._wanted, self._reader = settings, wanted, PostReader(settings)
        self._due: dict[_Place, _Due] = {}
        self._by_id: dict[str | None, set[_Place]] = {}
        self._by_key: dict[bytes | None, set[_Place]] = {}
        self.left_out = Counter[str]()

    async def _gather(self) -> None:
        async for letter in letters(self._settings, self._wanted):
            record, first = letter.record, letter.origin_in(self._settings.topic)
            if not first:
                self.left_out["cut short or from another topic"] += 1
                continue
            if letter.erased:
                self.left_out["since edited or deleted"] += 1
                continue
            place, due = (first.partition, first.offset), _Due(first.replays, record.timestamp)
            self._due[place] = max(due, self._due.get(place, due), key=lambda candidate: candidate.replays)
            if (post_id := self._reader.id_of(record)) is not None:
                self._by_id.setdefault(post_id, set()).add(place)
            if record.key is not None:
                self._by_key.setdefault(record.key, set()).add(place)

    def _strike(self, record: Record) -> None:
        """Drop the letters that this input record replays, edits or deletes."""
        first = origin(record)
        if (due := self._due.get(place := (first.partition, first.offset))) and first.replays > due.replays:
            del self._due[place]
            self.left_out["sent before"] += 1
        if record.value is None:
            same = self._by_key.get(record.key, ())
        else:
            same = self._by_id.get(self._reader.id_of(record), ())
        for partition, offset in same:
            due = self._due.get((partition, offset))
            if due and (first.offset > offset if first.partition == partition else record.timestamp > due.timestamp):
                del self._due[partition, offset]
                self.left_out["since edited or deleted"] += 1

    async def records(self) -> AsyncGenerator[Outgoing, None]:
        """Yield each record to send again, once, and count the others in `left_out`."""
        await self._gather()
        if not self._due:
            return
        since = datetime.fromtimestamp(min(due.timestamp for due in self._due.values()) / 1000, UTC)
        lowest = dict(sorted(self._due, reverse=True))
        async for batch in batches(
            self._settings, self._settings.topic, since, earlier=lambda n, at: min(at, lowest.get(n, at))
        ):
            for record in batch:
                self._strike(record)
        async for letter in letters(self._settings, self._wanted):
            record, first = letter.record, letter.origin_in(self._settings.topic)
            due = first and self._due.get((first.partition, first.offset))
            if first and due and due.replays == first.replays:
                del self._due[first.partition, first.offset]  # a letter may have been delivered twice
                headers = [pair for pair in record.headers if pair == REVIEWED or not pair[0].startswith(_PREFIX)]
                headers.append(first.again())
                yield Outgoing(self._settings.topic, record.key, record.value, headers, first.partition)
