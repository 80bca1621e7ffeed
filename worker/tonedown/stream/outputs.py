"""What a batch gives rise to. Every record made here fits a broker's default size limit."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

import orjson
import prometheus_client

from tonedown.contract.errors import BadRecord
from tonedown.contract.records import (
    REPLAY,
    REVIEWED,
    SCHEMA_ID,
    TOMBSTONE_SOURCE,
    Outgoing,
    Record,
    envelope_size,
    origin,
    source,
)

_MOST_BYTES = 262_144
_MOST_ENVELOPE = 327_680  # the highest that TONEDOWN_MAX_RECORD_BYTES goes, so a post always keeps its key and headers
_INPUT_ONLY = (REPLAY, REVIEWED[0], SCHEMA_ID)  # headers that would be untrue of an output


@dataclass
class Outputs:
    """`first` is confirmed before `then` is sent. `counts` go into the metrics once both are."""

    first: list[Outgoing] = field(default_factory=list)
    then: list[Outgoing] = field(default_factory=list)
    counts: Counter[tuple[prometheus_client.Counter, str]] = field(default_factory=Counter)
    errors: list[BadRecord | None] = field(default_factory=list)  # for each record that is no tombstone, in order


Step = Callable[[Sequence[Record], bool], Awaitable[Outputs]]  # the flag says that the posts are long


def _oversized(record: Record) -> bool:
    return envelope_size(record) > _MOST_ENVELOPE


def reply(record: Record, topic: str, value: bytes | None) -> Outgoing:
    """Return an output under the record's own key and headers."""
    if _oversized(record):
        return Outgoing(topic, record.key and record.key[:_MOST_BYTES], value, (), record.partition)
    headers = [header for header in record.headers if header[0] not in _INPUT_ONLY]
    return Outgoing(topic, record.key, value, headers, record.partition)


def tombstone(record: Record, topic: str) -> Outgoing:
    """Return a tombstone that says where it was read, so that it does not erase a later post with its key."""
    forwarded = reply(record, topic, None)
    return forwarded._replace(headers=[*forwarded.headers, (TOMBSTONE_SOURCE, orjson.dumps(source(record)))])


def dead_letter(record: Record, topic: str, error: BadRecord, reviewed: bool = False) -> Outgoing:
    """Return the record with the cause in its headers. `reviewed` says that its post has had a review verdict."""
    value, first = record.value or b"", origin(record)
    notes = {
        "error": error.code,
        "message": str(error),
        "topic": record.topic,
        "partition": first.partition,
        "offset": first.offset,
        "timestamp": record.timestamp,
    }
    if first.replays:
        notes["replays"] = first.replays
    if len(value) > _MOST_BYTES or _oversized(record):
        notes["truncated"] = "true"
    headers = [] if _oversized(record) else [pair for pair in record.headers if not pair[0].startswith("tonedown.")]
    headers += [(f"tonedown.{name}", str(note).encode()) for name, note in notes.items()]
    if reviewed:
        headers.append(REVIEWED)
    return reply(record, topic, value[:_MOST_BYTES])._replace(headers=headers)
