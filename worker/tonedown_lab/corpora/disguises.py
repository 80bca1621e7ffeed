"""Ways in which people disguise words: to augment training, and to measure what each costs."""

import random
import re
from collections.abc import Callable

from tonedown.english import ENGLISH

Disguise = Callable[[str, random.Random], str]

_LEET = str.maketrans("aeiost", "431057")
_LOOK_ALIKE = str.maketrans("aeopcxyi", "аеорсхуі")


def _alphabet(first: int) -> Disguise:
    return lambda word, _: "".join(chr(first + ord(c) - ord("a")) for c in word.lower())


def _at_random(word: str, rng: random.Random, change: Callable[[str], str]) -> str:
    index = rng.randrange(1, len(word) - 1)
    return word[:index] + change(word[index]) + word[index + 1 :]


def _swap(word: str, rng: random.Random) -> str:
    index = rng.randrange(1, len(word) - 2)
    return word[:index] + word[index + 1] + word[index] + word[index + 2 :]


DISGUISES: dict[str, Disguise] = {
    "capitals": lambda word, _: word.upper(),
    "full-width": _alphabet(0xFF41),
    "decorative": _alphabet(0x1D41A),
    "invisible": lambda word, _: "\u200b".join(word),
    "look-alike": lambda word, _: word.translate(_LOOK_ALIKE),
    "leetspeak": lambda word, rng: "".join(c.translate(_LEET) if rng.random() < 0.6 else c for c in word),
    "stretched": lambda word, rng: _at_random(word, rng, lambda c: c * rng.randint(3, 6)),
    "spaced": lambda word, _: " ".join(word),
    "separated": lambda word, rng: rng.choice(".-_").join(word),
    "markdown": lambda word, rng: _at_random(word, rng, lambda c: f"**{c}**"),
    "entities": lambda word, rng: _at_random(word, rng, lambda c: f"&#{ord(c)};"),
    "link": lambda word, _: f"{word} https://example.com/a?b=1",
    "mention": lambda word, _: f"{word} @someone",
    "hashtag": lambda word, _: f"#{word}",
    "emoji": lambda word, rng: f"{word} {rng.choice('😂🙄😊🔥👍😭')}",
}
# Cleaning cannot undo these, so training shows them most.
TYPOS: list[Disguise] = [
    _swap,
    lambda word, rng: _at_random(word, rng, lambda c: ""),
    lambda word, rng: _at_random(word, rng, lambda c: "*"),
    lambda word, rng: _at_random(word, rng, lambda c: c * 2),
    lambda word, rng: _at_random(word, rng, lambda c: f" {c}"),
]


def disguise(text: str, how: Disguise, rng: random.Random, most: int = 2) -> str:
    """Disguise the words that an evader would: the offending ones, then the longest."""
    found = list(re.finditer(r"(?<![\w@#/'’&])[A-Za-z]{4,}(?![\w'’:])", text))
    found.sort(key=lambda match: (match[0].lower() not in ENGLISH.lexicon.scores, -len(match[0]) - 4 * rng.random()))
    for match in sorted(found[:most], key=lambda match: -match.start()):
        text = text[: match.start()] + how(match[0], rng) + text[match.end() :]
    return text
