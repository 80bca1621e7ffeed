"""Find a post's parts in a document of nested fields, whichever format it came in."""

import contextlib
from collections.abc import Sequence
from typing import Any

import orjson

from tonedown.contract.errors import BadRecord

_UNAVAILABLE = "__debezium_unavailable_value"  # in place of a large column that an update left as it was


def find(document: Any, path: str) -> Any:
    """A step goes into an object by name, into a list by number, and into a string that holds JSON."""
    for name in path.split("."):
        if isinstance(document, str):
            with contextlib.suppress(orjson.JSONDecodeError):
                document = orjson.loads(document)
        if isinstance(document, list):
            document = dict(zip(map(str, range(len(document))), document, strict=True))
        document = document.get(name) if isinstance(document, dict) else None
    return document


def name_at(document: Any, path: str) -> str | None:
    found = find(document, path)
    found = int(found) if isinstance(found, float) and found.is_integer() else found
    return str(found) if type(found) in (str, int) else None


def texts_at(document: Any, paths: Sequence[str]) -> dict[str, str]:
    """Those that are there. A blank one counts only if all are."""
    found = {path: value for path in paths if (value := find(document, path)) not in (None, _UNAVAILABLE)}
    texts = {path: value for path, value in found.items() if isinstance(value, str)}
    if not found:
        raise BadRecord("missing_text", f"the field {' or '.join(paths)} is missing or null")
    if not texts:
        raise BadRecord("text_not_string", f"the field {next(iter(found))} is not a string")
    return {path: text for path, text in texts.items() if text.strip()} or dict([next(iter(texts.items()))])
