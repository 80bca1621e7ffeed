"""Cut cleaned text into overlapping windows that cover all of it.

Sizes are in UTF-8 bytes: a byte-level tokenizer gives at most one token a byte, so no member ever has to truncate.
"""

import re

SIZE = 360
OVERLAP = 120
_SENTENCE_END = re.compile(rb"[.!?][\"')]? ")


def _character_start(data: bytes, index: int) -> int:
    while data[index] & 0xC0 == 0x80:
        index -= 1
    return index


def _breaks(data: bytes, low: int, high: int) -> list[int]:
    """The places between `low` and `high` where a sentence starts, or failing that a word."""
    sentences = [match.end() for match in _SENTENCE_END.finditer(data, low, high)]
    return sentences or [index + 1 for index in range(low, high) if data[index] == 0x20]


def windows(text: str) -> list[str]:
    data = text.encode()
    found, start = [], 0
    while len(data) - start > SIZE:
        end = max(_breaks(data, start + 2 * OVERLAP, start + SIZE), default=_character_start(data, start + SIZE))
        found.append(data[start:end].decode().strip())
        start = min(_breaks(data, end - OVERLAP, end - 2), default=_character_start(data, end - OVERLAP))
    return [*found, data[start:].decode()]
