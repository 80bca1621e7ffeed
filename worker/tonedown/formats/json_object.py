"""`json`: an object with the text at a dotted path."""

import codecs
import json
from typing import Any

import orjson

from tonedown.contract.errors import BadRecord, Unscorable
from tonedown.formats.decoder import Decoded, Decoder, utf8
from tonedown.formats.document import find

_DEEPEST = 100  # a verdict wraps the post, and common JSON readers give up at 128 levels


def _too_deep(document: Any) -> bool:
    level = [document]
    for _ in range(_DEEPEST):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        level = [child for child in children if isinstance(child, dict | list)]
    return bool(level)


def _document(value: bytes) -> dict[str, Any]:
    too_deep = f"the JSON is nested more than {_DEEPEST} levels deep"
    try:
        document = orjson.loads(value)
    except orjson.JSONDecodeError as error:
        utf8(value)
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


class JsonObject(Decoder):
    def decode(self, value: bytes) -> Decoded:
        value = value.removeprefix(codecs.BOM_UTF8)
        document = _document(value)
        if isinstance(found := find(document, self.settings.id_field), float) and abs(found) >= 2**63:
            document = json.loads(value)  # orjson rounds a number past 64 bits
        return Decoded(document, orjson.Fragment(value))
