"""Turn text as people type it into the plain form that the members are trained on.

A repair that could damage a number or a code is made only when it gives a known word. What is left, the
members learn from augmented examples. Every step takes time linear in the text's length.
"""

import html
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import regex

from tonedown.detect import characters, words

VERSION = 1  # part of the model version: raise it with any change to what `clean` gives

LINK = regex.compile(r"(?i)\b(?:https?://|www\.)[^\s<>\"]*[^\s<>\".,;:!?)\]]")
MENTION = regex.compile(r"(?<![\w@$])@\w++(?:[.-]\w++)*+")

_LEET = {"0": "o", "1": "il", "3": "e", "4": "a", "5": "s", "7": "t", "8": "b", "9": "g", "@": "a", "$": "s", "!": "i"}
_STRETCH = regex.compile(r"([a-z])\1{2,}+")
_SEPARATORS = regex.compile(r"[*_~.\-]")
_CODE = regex.compile(r"[\d$!@]*\d[\d$!@]*[a-z]?|\d[a-z]{2}|[a-z]\d{1,2}|[a-z]{2}\d|[\d$!@]+")
_LONGEST_REPAIR = 40


def _unleet(word: str) -> str | None:
    """The known word that digits and signs spell. "4th", "a55" and "1080p" spell none."""
    if word.isalpha() or word.count("1") > 4 or _CODE.fullmatch(word):
        return None
    return words.commonest(["".join(choice) for choice in product(*(_LEET.get(c, c) for c in word))])


def _unstretch(word: str) -> str:
    parts = _STRETCH.split(word)  # text, stretched letter, text, ...
    doubled = _STRETCH.sub(r"\1\1", word)
    if len(parts) > 13:
        return doubled
    choices = [(part, part * 2) if index % 2 else (part,) for index, part in enumerate(parts)]
    return words.commonest(["".join(choice) for choice in product(*choices)]) or doubled


@lru_cache(maxsize=65536)
def _repair(word: str) -> str:
    if words.known(word):
        return word
    if not word.isascii():
        twin = "".join(map(characters.latin_twin, word)).lower()
        mixed = any(c.isascii() and c.isalpha() for c in word)
        if not twin.isascii() or not (mixed or (len(twin) > 3 and words.known(twin))):
            return word
        word = twin
    if word.isalpha():
        return _unstretch(word)
    parts = _SEPARATORS.split(word)
    if len(parts) == 1:
        return _unleet(word) or word
    joined = "".join(parts)
    if len(joined) > 3 and words.known(joined) and not all(len(part) > 1 and words.known(part) for part in parts):
        return joined
    return word


def _word(match: regex.Match[str]) -> str:
    word = match[0]
    if len(word) > _LONGEST_REPAIR:
        return _STRETCH.sub(r"\1\1", word.lower())
    return _repair(word if not word.isascii() else word.lower()).lower()


def _mention(match: regex.Match[str]) -> str:
    disguised = len(match[0]) <= _LONGEST_REPAIR and not words.known(match[0][1:].lower())
    return (disguised and len(match[0]) > 4 and _unleet(match[0].lower())) or "@user"


def _spelled_out(match: regex.Match[str]) -> str:
    letters = match[0][::2].lower()
    if not letters.isalpha():
        return (len(letters) <= _LONGEST_REPAIR and _unleet(letters)) or match[0]
    if found := words.segment(letters):
        return " ".join(found)
    return letters if len(letters) > 4 else match[0]


def _hashtag(match: regex.Match[str]) -> str:
    tag = match[1].lower()
    return " ".join(words.segment(tag) or [tag])


_Step = tuple[regex.Pattern[str], Callable[[regex.Match[str]], str]]

_UNICODE_STEPS: list[_Step] = [
    (characters.EMOJI_RUN, lambda match: characters.name_emoji(match[1])),
    (regex.compile(r"[^\x20-\x7e\t\n\r]"), lambda match: characters.fold(match[0])),
    (regex.compile(r"(?<=[\x00-\x7f])\p{M}++"), lambda match: ""),
]
_ENTITY: _Step = (regex.compile(r"&(?:#\d{1,7}|#[xX]\p{AHex}{1,6}|[a-zA-Z]{2,8});"), lambda m: html.unescape(m[0]))
_WORD_STEPS: list[_Step] = [
    (LINK, lambda match: "URL"),
    (MENTION, _mention),
    (regex.compile(r"(\*{1,3}|~~|__|`)(\p{L}++)\1"), lambda match: match[2]),
    (regex.compile(r"(?<![\w&])#([a-zA-Z]{2,60})\b"), _hashtag),
    (regex.compile(r"(?<![\w'])[\p{Latin}\d]([ ._*/|+-])[\p{Latin}\d](?:\1[\p{Latin}\d](?![\w']))++"), _spelled_out),
    (regex.compile(r"[\p{L}\d@$]++(?:[*_~.!-]{1,2}[\p{L}\d@$]++)*+"), _word),
    (regex.compile(r"\b[a-z]++\b"), lambda match: words.usual_case(match[0])),
    (regex.compile(r"([^\w\s])\1{3,}+"), lambda match: match[1] * 3),
    (regex.compile(r"\s{2,}+|[^\S ]"), lambda match: " "),
    (regex.compile(r"\A | \Z"), lambda match: ""),
]
_STEPS = [_ENTITY, *_UNICODE_STEPS, *_WORD_STEPS]


def clean(text: str) -> str:
    for pattern, replace in _STEPS:
        text = pattern.sub(replace, text)
    return text


@dataclass(frozen=True)
class Cleaned:
    """Cleaned text that knows where in the original each of its characters came from."""

    text: str
    origins: list[tuple[int, int]]

    def original(self, start: int, end: int) -> tuple[int, int]:
        return self.origins[start][0], self.origins[end - 1][1]


def clean_with_offsets(text: str) -> Cleaned:
    origins = [(index, index + 1) for index in range(len(text))]
    for pattern, replace in _STEPS:
        parts: list[str] = []
        moved: list[tuple[int, int]] = []
        done = 0
        for match in pattern.finditer(text):
            (start, end), new = match.span(), replace(match)
            parts += text[done:start], new
            if len(new) == end - start:
                moved += origins[done:end]
            else:
                moved += origins[done:start] + [(origins[start][0], origins[end - 1][1])] * len(new)
            done = end
        text, origins = "".join(parts) + text[done:], moved + origins[done:]
    return Cleaned(text, origins)
