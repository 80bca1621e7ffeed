"""Know what has been erased or deleted, so that its text is shown nowhere while Kafka still holds the bytes."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple

from pydantic import TypeAdapter, ValidationError

from tonedown.contract.digest import digest
from tonedown.contract.erasure import Erasure
from tonedown.contract.feedback import Feedback
from tonedown.contract.messages import Source
from tonedown.contract.records import TOMBSTONE_SOURCE, Record, source

_SOURCE = TypeAdapter(Source)


def subject(kind: Literal["post", "author", "verdict", "key", "feedback"], name: str) -> str:
    """Return the name under which something is erased. It is a hash, so any id fits a database's index."""
    return digest(kind, name, size=16)


def key_subject(key: bytes | None) -> str | None:
    return None if key is None else subject("key", key.hex())


def known_at(message: Mapping[str, Any]) -> float:
    """Return when the post's version existed at the latest, in milliseconds. A producer's clock may run ahead."""
    judged = [1000 * datetime.fromisoformat(message["moderated_at"]).timestamp()] if "moderated_at" in message else []
    return min([float(message["source"]["timestamp"]), *judged])


class Cutoff(NamedTuple):
    """Where an erasure or a tombstone stands. It covers the records that come before it."""

    timestamp: int
    offset: int
    topic: str
    partition: int

    def covers(self, message: Mapping[str, Any]) -> bool:
        own = message["source"]
        if (own["topic"], own["partition"]) == (self.topic, self.partition):
            return bool(own["offset"] <= self.offset)
        return known_at(message) <= self.timestamp


def subjects_of(message: Mapping[str, Any], key: str | None) -> list[str]:
    """Return every name under which a verdict or a rewrite may have been erased. `key` is from `key_subject`."""
    names = [subject("post", message["id"]), subject("verdict", message["verdict_id"])]
    names += [subject("author", message["author"])] if message.get("author") else []
    return names if key is None else [*names, key]


def subjects_of_feedback(feedback: Feedback) -> list[str]:
    names = [subject("post", feedback.id)] if feedback.id else []
    names += [subject("verdict", feedback.verdict_id)] if feedback.verdict_id else []
    return names or [subject("feedback", feedback.key)]


def of_erasures(records: Iterable[Record]) -> Iterator[tuple[str, Cutoff]]:
    for record in records:
        with contextlib.suppress(ValidationError):  # something else wrote it
            erasure = Erasure.model_validate_json(record.value or b"")
            names = [subject("post", erasure.id) if erasure.id else subject("author", erasure.author or "")]
            names += [subject("verdict", name) for name in erasure.verdict_ids]
            names += [subject("feedback", key) for key in erasure.feedback_keys]
            yield from ((name, Cutoff(**source(record))) for name in names)


def of_tombstones(records: Iterable[Record]) -> Iterator[tuple[str, Cutoff]]:
    """A forwarded tombstone names the posts with its key, and the post whose id is that key."""
    for record in records:
        if record.value is None and record.key is not None and (key := key_subject(record.key)):
            place = source(record)
            with contextlib.suppress(ValidationError):  # one from before 0.2.0 does not say where it was read
                place = _SOURCE.validate_json(dict(record.headers).get(TOMBSTONE_SOURCE) or b"")
            yield key, Cutoff(**place)
            yield subject("post", record.key.decode(errors="replace")), Cutoff(**place)


class Erasures:
    """`cutoffs` has the latest for each subject."""

    def __init__(self, cutoffs: Iterable[tuple[str, Cutoff]] = ()) -> None:
        self.cutoffs: dict[str, Cutoff] = {}
        self.add(cutoffs)

    def add(self, cutoffs: Iterable[tuple[str, Cutoff]]) -> None:
        for name, cutoff in cutoffs:
            self.cutoffs[name] = max(cutoff, self.cutoffs.get(name, cutoff))

    def cover(self, message: Mapping[str, Any], key: str | None) -> bool:
        """Return whether a verdict or a rewrite is erased. If so, what names only its post or its verdict is too."""
        if not self.cutoffs:
            return False
        post, verdict, *_ = names = subjects_of(message, key)
        for name in names:
            if (cutoff := self.cutoffs.get(name)) and (name == verdict or cutoff.covers(message)):
                self.add([(post, cutoff), (verdict, cutoff)])
                return True
        return False

    def cover_post(self, read_at: Source, key: bytes | None, post_id: str | None, author: str | None) -> bool:
        """Return whether a record of the input is erased."""
        names = [post_id and subject("post", post_id), author and subject("author", author), key_subject(key)]
        return any(self.cutoffs[name].covers({"source": read_at}) for name in names if name and name in self.cutoffs)

    def add_texts(self, verdict_id: str, texts: Iterable[str]) -> None:
        """Let an erased verdict's cutoff cover the feedback that names its post by a text alone."""
        cutoff = self.cutoffs[subject("verdict", verdict_id)]
        self.add((subject("feedback", digest(text)), cutoff) for text in texts)

    def cover_feedback(self, timestamp: int, feedback: Feedback) -> bool:
        """Return whether feedback may be about an erased text. After an erasure, a post's id can be used again."""
        if not self.cutoffs:
            return False
        if feedback.verdict_id and subject("verdict", feedback.verdict_id) in self.cutoffs:
            return True
        cutoff = self.cutoffs.get(subjects_of_feedback(feedback)[0])
        quotes_any_version = bool(feedback.text and not feedback.verdict_id)
        return bool(cutoff and (timestamp <= cutoff.timestamp or quotes_any_version))


def redacted(message: Mapping[str, Any]) -> dict[str, Any]:
    """Return a verdict or a rewrite with only what a count needs, and `erased` true."""
    hidden = ("post", "text", "others", "suggestion", "edits", "alternatives", "author")
    return {name: value for name, value in message.items() if name not in hidden} | {"erased": True}
