"""Find a post's parts in a document of nested fields, whichever format it came in."""

from typing import Any

from tonedown.contract.errors import BadRecord


def find(document: Any, path: str) -> Any:
    for name in path.split("."):
        document = document.get(name) if isinstance(document, dict) else None
    return document


def text_at(document: Any, path: str) -> str:
    text = find(document, path)
    if text is None:
        raise BadRecord("missing_text", f"the field {path} is missing or null")
    if not isinstance(text, str):
        raise BadRecord("text_not_string", f"the field {path} is not a string")
    return text
