"""Turn text as people type it into the plain form that the members are trained on.

A repair that could damage a number or a code is made only when it gives a known word. What is left, the
members learn from augmented examples. Every step takes time linear in the text's length.
"""

import html
from collections.abc import Callable
from dataclasses import dataclass

import regex

from tonedown.text import characters
from tonedown.text.repair import Repairs
from tonedown.text.words import WordList

LINK = regex.compile(r"(?i)\b(?:https?://|www\.)[^\s<>\"]*[^\s<>\".,;:!?)\]]")
MENTION = regex.compile(r"(?<![\w@$])@\w++(?:[.-]\w++)*+")

_Step = tuple[regex.Pattern[str], Callable[[regex.Match[str]], str]]

_UNICODE_STEPS: list[_Step] = [
    (characters.EMOJI_RUN, lambda match: characters.name_emoji(match[1])),
    (regex.compile(r"[^\x20-\x7e\t\n\r]"), lambda match: characters.fold(match[0])),
    (regex.compile(r"(?<=[\x00-\x7f])\p{M}++"), lambda match: ""),
]
_ENTITY: _Step = (regex.compile(r"&(?:#\d{1,7}|#[xX]\p{AHex}{1,6}|[a-zA-Z]{2,8});"), lambda m: html.unescape(m[0]))


def _word_steps(words: WordList) -> list[_Step]:
    repairs = Repairs(words)
    return [
        (LINK, lambda match: "URL"),
        (MENTION, repairs.mention),
        (regex.compile(r"(\*{1,3}|~~|__|`)(\p{L}++)\1"), lambda match: match[2]),
        (regex.compile(r"(?<![\w&])#([a-zA-Z]{2,60})\b"), repairs.hashtag),
        (
            regex.compile(r"(?<![\w'])[\p{Latin}\d]([ ._*/|+-])[\p{Latin}\d](?:\1[\p{Latin}\d](?![\w']))++"),
            repairs.spelled_out,
        ),
        (regex.compile(r"[\p{L}\d@$]++(?:[*_~.!-]{1,2}[\p{L}\d@$]++)*+"), repairs.word),
        (regex.compile(r"\b[a-z]++\b"), lambda match: words.usual_case(match[0])),
        (regex.compile(r"([^\w\s])\1{3,}+"), lambda match: match[1] * 3),
        (regex.compile(r"\s{2,}+|[^\S ]"), lambda match: " "),
        (regex.compile(r"\A | \Z"), lambda match: ""),
    ]


@dataclass(frozen=True)
class Cleaned:
    """Cleaned text that knows where in the original each of its characters came from."""

    text: str
    origins: list[tuple[int, int]]

    def original(self, start: int, end: int) -> tuple[int, int]:
        return self.origins[start][0], self.origins[end - 1][1]


class Cleaner:
    def __init__(self, words: WordList) -> None:
        self._steps = [_ENTITY, *_UNICODE_STEPS, *_word_steps(words)]

    def __call__(self, text: str) -> str:
        for pattern, replace in self._steps:
            text = pattern.sub(replace, text)
        return text

    def with_offsets(self, text: str) -> Cleaned:
        origins = [(index, index + 1) for index in range(len(text))]
        for pattern, replace in self._steps:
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
