"""Cut a post into sentences and words, each of which knows its place in the text as it was written."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import regex

from tonedown.detect.rules import Rules
from tonedown.rewrite.tags import WORD, Tag
from tonedown.text.characters import EMOJI_RUN
from tonedown.text.clean import LINK, MENTION
from tonedown.text.language import Language
from tonedown.text.markup import Page, quotations

_LONGEST = 300
_FIXED = {"URL": LINK, "EMOJI": EMOJI_RUN, "CODE": regex.compile(r"`[^`\n]++`")}
_OFFENDS = 0.5
_OFFENDS_THOUGH_ORDINARY = 0.9
_FEW_WORDS = 2  # in a sentence this short, the tagger blames whatever is there
_SUSPECT = 0.15
_STRONG = 0.9
_UNTAGGED = Tag(0.0, 0.0, {})


@dataclass
class Word:
    start: int
    end: int
    plain: str  # cleaned, in lower case
    protected: bool  # a link, a mention, an emoji, code or part of a quotation
    parts: list[int]  # its tags; a hashtag or an emoji is cleaned into several words
    tag: Tag = _UNTAGGED
    score: float = 0.0
    offends: bool = False  # it has to go
    blocked: bool = False  # by the policy

    @property
    def spoken(self) -> bool:
        return self.plain[0].isalnum() and not self.protected


@cache
def _breaks(abbreviation: str) -> regex.Pattern[str]:
    return regex.compile(
        r"`[^`\n]{1,200}+`(*SKIP)(?!)|(?s:```.*?(?:```|\Z))|[\n\r\u2028\u2029]"
        rf"|(?<=[.!?][\"'”)]?)(?<!\b(?i:{abbreviation})\.|\b\p{{Lu}}\.|\.\s?\.)[ \t](?![ \t]*+[.!?])"
    )


def _pieces(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while end - start > _LONGEST:
        limits = start + _LONGEST // 2, start + _LONGEST
        cut = text.rfind(", ", *limits) + 1 or text.rfind(" ", *limits) + 1 or limits[1]
        yield start, cut
        start = cut
    yield start, end


def split(text: str, language: Language, page: Page | None = None) -> list[tuple[int, int]]:
    """Where each sentence starts and ends. White space and a page's blocks belong to none, and no quotation is cut."""
    masked = list(text)
    for spans, filler in ((page.inline, "x"), (page.blocks, "\n")) if page else ():
        for start, end in spans:
            masked[start:end] = filler * (end - start)
    text = "".join(masked)
    breaks = _breaks(language.grammar.abbreviation).finditer(text)
    edges = [0, *(edge for found in breaks for edge in found.span()), len(text)]
    pieces = (piece for start, end in zip(edges[::2], edges[1::2], strict=True) for piece in _pieces(text, start, end))
    solid = re.compile(r"\S(.*\S)?", re.DOTALL)
    return [found.span() for piece in pieces if (found := solid.search(text, *piece))]


class Sentence:
    def __init__(self, text: str, language: Language) -> None:
        self.language, cleaned = language, language.clean.with_offsets(text)
        self.text, self.cleaned, self.end_tag = text, cleaned.text, _UNTAGGED
        self.context = ""  # its neighbours, as the generator reads them
        self._places = [found.span() for found in WORD.finditer(cleaned.text)]
        # What no rewrite may change: each part's place, and its placeholder.
        self.fixed = [(*found.span(), name) for name, pattern in _FIXED.items() for found in pattern.finditer(text)]
        self.fixed += [(start, end, "QUOTE") for start, end in quotations(text)]
        # An @ in front of an insult is a disguise.
        handles = ((found.span(), found[0][1:].lower()) for found in MENTION.finditer(text))
        self.fixed += [(*place, "@user") for place, handle in handles if handle not in language.lexicon.scores]
        self.words: list[Word] = []
        for index, place in enumerate(self._places):
            (start, end), plain = cleaned.original(*place), cleaned.text[slice(*place)].lower()
            if self.words and start < (last := self.words[-1]).end:
                last.end, last.plain, last.parts = max(end, last.end), f"{last.plain}_{plain}", [*last.parts, index]
            else:
                self.words.append(Word(start, end, plain, False, [index]))
        for word in self.words:
            word.protected = any(start < word.end and word.start < end for start, end, _ in self.fixed)

    def written(self, word: Word) -> str:
        return self.text[word.start : word.end]

    def cleaned_form(self, word: Word) -> str:
        return self.cleaned[self._places[word.parts[0]][0] : self._places[word.parts[-1]][1]]

    def mark(self, tags: Sequence[Sequence[Any]] | None, rules: Rules) -> None:
        """Find the offending words, from the tagger's answer, the lexicon and the policy's terms."""
        known = [Tag(*tag) for tag in tags] if tags else [_UNTAGGED] * (len(self._places) + 1)
        self.end_tag = known[-1]
        blocked, allowed = rules.blocked.find(self.cleaned), rules.allowed.find(self.cleaned)
        lexicon, dictionary = self.language.lexicon, self.language.words
        for word in self.words:
            word.tag = max((known[part] for part in word.parts), key=lambda tag: tag.offends)
            stems = [part.removesuffix("'s") for part in word.plain.split("_")]
            listed = max(lexicon.scores.get(stem, 0) for stem in stems)
            always = _STRONG * any(map(lexicon.always_rude, stems))
            word.score = max(word.tag.offends, always, listed if listed >= _STRONG and word.tag.offends > 0.03 else 0)
            misspelt = len(self.words) > _FEW_WORDS and not all(map(dictionary.known, stems))
            starts = [self._places[part][0] for part in word.parts]
            if not word.spoken or any(start <= at < end for start, end in allowed for at in starts):
                word.score = 0.0
            if not word.protected and any(start <= at < end for start, end in blocked for at in starts):
                word.score, word.blocked = 1.0, True
            telling = len(self.words) > _FEW_WORDS and word.score >= _OFFENDS_THOUGH_ORDINARY
            word.offends = word.score >= _OFFENDS and bool(listed or always or misspelt or word.blocked or telling)

    def suspect_most(self, least: float = _SUSPECT) -> None:
        """For a sentence that is flagged although no word stands out."""
        worst = max(self.words, key=lambda word: word.score, default=None)
        if worst and worst.spoken and worst.score >= least:
            worst.offends = True

    @property
    def offending(self) -> list[int]:
        return [index for index, word in enumerate(self.words) if word.offends]

    @property
    def blamed(self) -> list[int]:
        """The offending words and, where there are any, the ordinary ones that score as high."""
        found = [index for index, word in enumerate(self.words) if word.offends or word.score >= _OFFENDS]
        return found if self.offending else []

    @cached_property
    def spoken(self) -> list[int]:
        return [index for index, word in enumerate(self.words) if word.spoken]

    @cached_property
    def plain(self) -> list[str]:
        return [word.plain for word in self.words]
