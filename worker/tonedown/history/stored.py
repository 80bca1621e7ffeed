"""Read the verdicts and rewrites that the topics hold."""

import contextlib
import re
import sys
from collections.abc import AsyncGenerator, Hashable
from datetime import datetime
from typing import Any

import orjson
from rich.console import Console
from rich.progress import Progress

from tonedown.adapters.kafka import connect
from tonedown.adapters.kafka.follow import batches
from tonedown.config.settings import Settings
from tonedown.contract.records import Record
from tonedown.formats.document import find
from tonedown.history.erasures import Erasures, key_subject, of_erasures, of_tombstones, redacted
from tonedown.history.released import upgraded
from tonedown.history.select import Selection

Message = dict[str, Any]

ABOUT_A_POST = {"verdict_id", "id", "source"}
VERDICT = ABOUT_A_POST | {"moderated_at", "decision", "label", "reasons", "scores", "model", "policy"}
REWRITE = ABOUT_A_POST | {"status", "text", "spans"}


class Seen:
    """A set of ids at eight bytes each, where Python's own would take ten times that."""

    def __init__(self) -> None:
        self._buckets = [bytearray() for _ in range(1 << 16)]

    def is_new(self, name: Hashable) -> bool:
        """Add the id to the set, and return whether it was absent."""
        number = hash(str(name))  # the hash of a tuple of small numbers is not spread evenly
        bucket, key = self._buckets[number & 0xFFFF], number.to_bytes(8, signed=True)
        if key in bucket:
            return False
        bucket += key
        return True


async def records(
    settings: Settings, topic: str, since: datetime | None = None, key: bytes | None = None
) -> AsyncGenerator[list[Record], None]:
    """Yield batches of the topic's records up to its present end, with a progress bar on a terminal."""
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(topic, total=None)

        keys = [] if key is None else [key]

        def show(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)

        async with contextlib.aclosing(batches(settings, topic, since or True, False, keys, show)) as reader:
            async for batch in reader:
                yield batch


async def optional_records(settings: Settings, topic: str) -> AsyncGenerator[list[Record], None]:
    """Yield all of a topic that the workers do not need, and nothing if it was never made."""
    async with connect.admin(settings) as admin:
        exists = topic in await admin.list_topics()
    if exists:
        async for batch in records(settings, topic):
            yield batch


async def erasures(settings: Settings) -> Erasures:
    """Read the erasures, and the tombstones. Those come from the flagged topic, the smallest that has them all."""
    found = Erasures()
    for topic, cutoffs_of in ((settings.erasures_topic, of_erasures), (settings.flagged_topic, of_tombstones)):
        async for batch in optional_records(settings, topic):
            found.add(cutoffs_of(batch))
    return found


def parse(value: bytes | None, fields: set[str]) -> Message | None:
    """Return the message in today's form, or None if it lacks any of the fields, as when something else wrote it."""
    try:
        message: Message = orjson.loads(value or b"")
        if fields <= message.keys() and source_of(message) and isinstance(message["id"], str):
            return upgraded(message) if fields is VERDICT else message
    except (ValueError, TypeError, AttributeError, KeyError):
        pass
    return None


def _unless_erased(message: Message, key: bytes | None, erased: Erasures, settings: Settings) -> Message:
    if not erased.cover(message, key_subject(key)):
        return message
    erased.add_texts(message["verdict_id"], texts_of(message, settings).values())
    return redacted(message)


async def _messages(
    settings: Settings, batches: AsyncGenerator[list[Record], None], fields: set[str], erased: Erasures, holding: bytes
) -> AsyncGenerator[list[Message], None]:
    seen = Seen()
    async for batch in batches:
        parsed = ((parse(r.value, fields), r.key) for r in batch if r.value and holding in r.value)
        new = ((message, key) for message, key in parsed if message and seen.is_new(message["verdict_id"]))
        yield [_unless_erased(*keyed, erased, settings) if erased.cutoffs else keyed[0] for keyed in new]


def verdicts(
    settings: Settings, erased: Erasures, since: datetime | None = None, key: bytes | None = None, holding: bytes = b""
) -> AsyncGenerator[list[Message], None]:
    """Yield each verdict once, in batches, and redacted if erased. Only records that hold `holding` are parsed."""
    return _messages(settings, records(settings, settings.moderated_topic, since, key), VERDICT, erased, holding)


async def selected(settings: Settings, selection: Selection) -> AsyncGenerator[list[Message], None]:
    """Yield batches of the selected verdicts that are not erased. A record that has several is given only its first."""
    seen = Seen()
    async for batch in verdicts(settings, await erasures(settings), selection.since):
        yield [v for v in batch if selection.takes(v) and "erased" not in v and seen.is_new(source_of(v))]


def rewrites(
    settings: Settings, erased: Erasures, since: datetime | None, key: bytes | None = None, holding: bytes = b""
) -> AsyncGenerator[list[Message], None]:
    return _messages(settings, records(settings, settings.rewrites_topic, since, key), REWRITE, erased, holding)


def unescaped_part(*names: str) -> bytes:
    """Return the longest part of a name that JSON cannot have escaped, to look for in a record's bytes.

    Unless there is exactly one name, the result is empty, and so matches every record.
    """
    if len(names) != 1:
        return b""
    return str(max(re.findall(r"[\w:.-]*", names[0], re.ASCII), key=len)).encode()


def source_of(message: Message) -> tuple[str, int, int, int]:
    """Return what identifies the post's record, which may have several verdicts from different models or policies."""
    source = message["source"]
    return source["topic"], source["partition"], source["offset"], source["timestamp"]


def oldest_first(versions: list[Message]) -> list[Message]:
    """Order a post's verdicts as it was written: by offset within a partition, and otherwise by timestamp.

    The time of a verdict says nothing of that, since a long post may be judged after a later edit of it.
    """
    latest: dict[tuple[str, int], int] = {}
    timed = []
    for verdict in sorted(versions, key=lambda message: (message["source"]["offset"], message["moderated_at"])):
        topic, number, _, timestamp = source_of(verdict)
        partition = topic, number
        latest[partition] = max(timestamp, latest.get(partition, timestamp))  # a producer's clock can go back
        timed.append((latest[partition], verdict))
    return [verdict for _, verdict in sorted(timed, key=lambda pair: pair[0])]


def text_of(verdict: Message, settings: Settings, field: str | None = None) -> str | None:
    """Return the text of that field, or else of the reported one. It is None if the verdict does not hold its post."""
    post = verdict.get("post", verdict.get("text"))
    text = post if isinstance(post, str) else find(post, field or verdict.get("field") or settings.text_field)
    return text if isinstance(text, str) else None


def texts_of(verdict: Message, settings: Settings) -> dict[str | None, str]:
    """Return the text of each of the verdict's fields that it holds, the reported one first."""
    fields = [verdict.get("field"), *verdict.get("other_fields", ())]
    return {field: text for field in fields if (text := text_of(verdict, settings, field)) is not None}
