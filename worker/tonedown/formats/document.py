"""Find a post's parts in a document of nested fields, whichever format it came in."""

import contextlib
from collections.abc import Sequence
from itertools import islice
from typing import Any

import orjson

from tonedown.contract.errors import BadRecord, MissingText

_MOST_PATHS = 20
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


def _paths(document: Any, depth: int = 4) -> list[str]:
    """To a few of its strings. Only what looks like a field's name is given, since this is for a log."""
    found: list[str] = []
    for name, value in islice(document.items(), _MOST_PATHS) if isinstance(document, dict) and depth else ():
        if name.isidentifier() and len(name) <= 40:
            found += [name] if isinstance(value, str) else [f"{name}.{path}" for path in _paths(value, depth - 1)]
    return found[:_MOST_PATHS]


def name_at(document: Any, path: str) -> str | None:
    found = find(document, path)
    found = int(found) if isinstance(found, float) and found.is_integer() else found
    return str(found) if type(found) in (str, int) else None


def texts_at(document: Any, paths: Sequence[str]) -> dict[str, str]:
    """Those that are there. A blank one counts only if all are."""
    found = {path: value for path in paths if (value := find(document, path)) not in (None, _UNAVAILABLE)}
    texts = {path: value for path, value in found.items() if isinstance(value, str)}
    if not found:
        raise MissingText(f"the field {' or '.join(paths)} is missing or null", lambda: _paths(document))
    if not texts:
        raise BadRecord("text_not_string", f"the field {next(iter(found))} is not a string")
    return {path: text for path, text in texts.items() if text.strip()} or dict([next(iter(texts.items()))])
