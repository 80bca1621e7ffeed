"""`json`: an object with the text at a dotted path."""

import codecs
import json
from typing import Any

import orjson

from tonedown.contract.errors import BadRecord, Unscorable
from tonedown.formats.decoder import Decoded, Decoder, utf8
from tonedown.formats.document import find

_DEEPEST = 100  # a verdict wraps the post, and common JSON readers give up at 128 levels
_TOO_DEEP = f"the JSON is nested more than {_DEEPEST} levels deep"
_LONGEST_NUMBER = 1_000  # digits


def _too_deep(document: Any) -> bool:
    level = [document]
    for _ in range(_DEEPEST):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        level = [child for child in children if isinstance(child, dict | list)]
    return bool(level)


def _with_wild_numbers(value: bytes) -> Any:
    """NaN, 1e999 or a number of 5,000 digits is no reason for the text beside it to go unread."""
    document = json.loads(
        value.decode(), parse_int=lambda digits: int(digits) if len(digits) < _LONGEST_NUMBER else None
    )
    json.dumps(document, ensure_ascii=False).encode()  # raises for a lone surrogate
    return document


def _parsed(value: bytes) -> tuple[Any, bool]:
    """The document, and whether any JSON reader could take the bytes."""
    try:
        return orjson.loads(value), True
    except orjson.JSONDecodeError:
        utf8(value)
    try:
        return _with_wild_numbers(value), False
    except UnicodeEncodeError:
        raise Unscorable("invalid_unicode", "the JSON holds a lone surrogate") from None
    except RecursionError:
        raise Unscorable("too_deep", _TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise BadRecord("invalid_json", f"not valid JSON, at character {error.pos}") from None


class JsonObject(Decoder):
    def decode(self, value: bytes) -> Decoded:
        if value[:2] == b"\0\0":  # the magic byte, and the start of any likely schema id
            raise BadRecord(
                "invalid_json", "not JSON, but Schema Registry's format: set TONEDOWN_INPUT_FORMAT=registry"
            )
        value = value.removeprefix(codecs.BOM_UTF8)
        document, portable = _parsed(value)
        if not isinstance(document, dict):
            raise BadRecord("not_an_object", "the JSON is not an object")
        if value.count(b"{") + value.count(b"[") > _DEEPEST and _too_deep(document):
            raise Unscorable("too_deep", _TOO_DEEP)
        if isinstance(found := find(document, self.settings.id_field), float) and abs(found) >= 2**63:
            document = _with_wild_numbers(value)  # orjson rounds a number past 64 bits
        return Decoded(document, orjson.Fragment(value) if portable else None)
