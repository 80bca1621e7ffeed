"""Records as they are read and written, whatever carries them."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

Headers = Sequence[tuple[str, bytes | None]]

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


def envelope_size(record: Record) -> int:
    headers = sum(len(name.encode()) + len(value or b"") + _HEADER_OVERHEAD for name, value in record.headers)
    return len(record.key or b"") + headers
