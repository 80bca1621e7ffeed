"""Read a post out of a record, or say why it is none."""

import codecs
import json
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import orjson

from tonedown.errors import BadRecord
from tonedown.settings import Settings

Headers = Sequence[tuple[str, bytes | None]]

_DEEPEST = 100  # a verdict wraps the post, and common JSON readers give up at 128 levels
_LONGEST_KEY_ID = 1024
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


class Post(NamedTuple):
    id: str
    text: str
    original: orjson.Fragment | str


class Unscorable(BadRecord):
    """A record that may be a post but cannot be scored. It goes to review, so that padding escapes nothing."""

    def __init__(self, code: str, message: str, post_id: str | None = None) -> None:
        super().__init__(code, message)
        self.post_id = post_id


def envelope_size(record: Record) -> int:
    headers = sum(len(name.encode()) + len(value or b"") + _HEADER_OVERHEAD for name, value in record.headers)
    return len(record.key or b"") + headers


def fallback_id(record: Record) -> str:
    if record.key and len(record.key) <= _LONGEST_KEY_ID:
        try:
            return record.key.decode()
        except UnicodeDecodeError:
            pass
    return f"{record.topic}:{record.partition}:{record.offset}"


def find(document: Any, path: str) -> Any:
    for name in path.split("."):
        document = document.get(name) if isinstance(document, dict) else None
    return document


def _too_deep(document: Any) -> bool:
    level = [document]
    for _ in range(_DEEPEST):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        level = [child for child in children if isinstance(child, dict | list)]
    return bool(level)


def _decode(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError as error:
        raise Unscorable("invalid_utf8", f"byte {error.start} is not valid UTF-8") from None


def _document(value: bytes) -> dict[str, Any]:
    too_deep = f"the JSON is nested more than {_DEEPEST} levels deep"
    try:
        document = orjson.loads(value)
    except orjson.JSONDecodeError as error:
        _decode(value)
        if "surrogate" in error.msg:
            raise Unscorable("invalid_unicode", "the JSON holds a lone surrogate") from None
        if "depth" in error.msg or "recursion" in error.msg:
            raise Unscorable("too_deep", too_deep) from None
        raise BadRecord("invalid_json", f"not valid JSON, at character {error.pos}") from None
    if not isinstance(document, dict):
        raise BadRecord("not_an_object", "the JSON is not an object")
    if value.count(b"{") + value.count(b"[") > _DEEPEST and _too_deep(document):
        raise Unscorable("too_deep", too_deep)
    return document


def _own_id(document: dict[str, Any], value: bytes, path: str) -> str | None:
    found = find(document, path)
    if isinstance(found, float) and found.is_integer():
        found = int(find(json.loads(value), path))  # orjson rounds a number past 64 bits
    return str(found) if type(found) in (str, int) else None


def parse(record: Record, settings: Settings) -> Post:
    value = record.value or b""
    if len(value) + envelope_size(record) > settings.max_record_bytes:
        raise Unscorable("record_too_large", f"the record is over the limit of {settings.max_record_bytes} bytes")
    value = value.removeprefix(codecs.BOM_UTF8)
    if settings.input_format == "text":
        text = _decode(value)
        post = Post(fallback_id(record), text, text)
    else:
        document = _document(value)
        text = find(document, settings.text_field)
        if text is None:
            raise BadRecord("missing_text", f"the field {settings.text_field} is missing or null")
        if not isinstance(text, str):
            raise BadRecord("text_not_string", f"the field {settings.text_field} is not a string")
        post = Post(_own_id(document, value, settings.id_field) or fallback_id(record), text, orjson.Fragment(value))
    if len(text) > settings.max_text_chars:
        message = f"the text has {len(text)} characters; the limit is {settings.max_text_chars}"
        raise Unscorable("text_too_long", message, post.id)
    return post
