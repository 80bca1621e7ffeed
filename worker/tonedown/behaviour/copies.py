"""Near copies, from anyone. MinHash finds the candidates, and a short form of its signature confirms them."""

import re
import struct
import zlib
from collections.abc import Sequence

from anyascii import anyascii
from rensa import RMinHash

from tonedown.behaviour.log import EventLog, Lookup
from tonedown.behaviour.sighting import Sighting
from tonedown.contract.categories import COPIES
from tonedown.contract.digest import digest
from tonedown.text.characters import EMOJI_RUN
from tonedown.text.clean import MENTION, clean_any
from tonedown.text.links import links, without_links

_HASHES, _BANDS, _ROWS = 64, 10, 3  # two posts with 60% of their shingles in common share a band nine times in ten
_ALIKE = 36  # of the 64 hashes; one other word in a post of ten leaves about 45
_SHINGLE, _FEWEST_LETTERS, _MOST_LETTERS = 4, 24, 2_000  # a shorter text is a stock phrase
_LINK_SHINGLES = 24
_NOT_A_LETTER = re.compile(r"[^a-z]+")
_LOW_BITS = int("1" * _HASHES, 16)


def _shingles(text: str) -> list[str]:
    """Return the pieces by which texts are compared. Case, digits, emoji, mentions and punctuation are not in them."""
    prose = MENTION.sub(" ", without_links(text))
    if not prose.isascii():
        prose = anyascii(clean_any(EMOJI_RUN.sub(" ", prose)))
    letters = _NOT_A_LETTER.sub("", prose.lower())[:_MOST_LETTERS]
    shingles = {letters[start : start + _SHINGLE] for start in range(len(letters) - _SHINGLE + 1)}
    # A link counts whole, since different pages of one site have most of their letters in common.
    shingles |= {f"{n}{text[start:end].lower()}" for start, end in links(text)[:8] for n in range(_LINK_SHINGLES)}
    return list(shingles) if len(shingles) > _FEWEST_LETTERS - _SHINGLE else []


def _fingerprint(shingles: list[str]) -> tuple[list[bytes], bytes]:
    """Return the bands of a text's signature, and four bits of each of its hashes."""
    minhash = RMinHash(_HASHES, 0)
    minhash.update(shingles)
    hashes = minhash.digest()
    packed, size = struct.pack(f">{_HASHES}I", *hashes), 4 * _ROWS
    bands = [struct.pack(">II", n, zlib.crc32(packed[n * size : (n + 1) * size])) for n in range(_BANDS)]
    return bands, bytes.fromhex(packed.hex()[7::8])


def signature(text: str) -> bytes:
    """Return 32 bytes for `are_alike`. A stock phrase is like nothing but itself."""
    if shingles := _shingles(text):
        return _fingerprint(shingles)[1]
    return bytes.fromhex(digest(re.findall(r"\w+", text.casefold()) or text, size=_HASHES // 2))


def are_alike(one: bytes, other: bytes) -> bool:
    differing = int.from_bytes(one) ^ int.from_bytes(other)
    differing |= differing >> 2
    return _HASHES - ((differing | differing >> 1) & _LOW_BITS).bit_count() >= _ALIKE


async def count(sightings: Sequence[Sighting], log: EventLog, seconds: int, most: int) -> dict[Sighting, int] | None:
    """Return how many near copies of each post lie within its window, itself included."""
    prints = {seen: _fingerprint(shingles) for seen in sightings if (shingles := _shingles(seen.own_words))}
    lookups = [
        Lookup(COPIES, seconds, seen.time, bands, seen.event(short), 2 * most)
        for seen, (bands, short) in prints.items()
    ]
    if (found := await log.look_up(lookups)) is None:
        return None
    counts = {}
    for (seen, (_, short)), events in zip(prints.items(), found, strict=True):
        if limit := seen.rules.policy.behaviour.copies:
            alike = [event for event in seen.earlier(events, events) if are_alike(short, event.detail)]
            counts[seen] = seen.count_with(alike, limit.seconds)
    return counts
