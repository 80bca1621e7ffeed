"""Records as they are read and written, whatever carries them."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from tonedown.contract.messages import Source

Headers = Sequence[tuple[str, bytes | None]]

REPLAY = "tonedown.replay"
REVIEWED = ("tonedown.reviewed", b"true")  # on a dead letter, and its replay, whose post has had its review verdict
TOMBSTONE_SOURCE = "tonedown.source"  # on a forwarded tombstone: where it was read, as JSON
SCHEMA_ID = "__value_schema_id"  # where Confluent's serializers may put the schema's id, in place of a prefix
_HEADER_OVERHEAD = 2


class Record(Protocol):
    """What is read of a Kafka record."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Headers


class Outgoing(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes | None
    headers: Headers
    source_partition: int


def source(record: Record) -> Source:
    return {
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
        "timestamp": record.timestamp,
    }


def envelope_size(record: Record | Outgoing) -> int:
    headers = sum(len(name.encode()) + len(value or b"") + _HEADER_OVERHEAD for name, value in record.headers)
    return len(record.key or b"") + headers


class Origin(NamedTuple):
    """Where a record was first read, and how many times it has been replayed since."""

    partition: int
    offset: int
    replays: int

    def again(self) -> tuple[str, bytes]:
        """Return the header for the record's next replay."""
        return REPLAY, b"%d:%d:%d" % (self.partition, self.offset, self.replays + 1)


def origin(record: Record) -> Origin:
    """Return the origin in the record's replay header, or else the record's own place."""
    for name, value in record.headers:
        if name == REPLAY and (match := re.fullmatch(rb"(\d{1,9}):(\d{1,18}):(\d{1,9})", value or b"")):
            return Origin(*map(int, match.groups()))
    return Origin(record.partition, record.offset, 0)
