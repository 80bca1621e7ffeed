"""A sentence as the generator and the critic read it, and the generator's answer put back into the author's own text.

Disguised words are read plainly, and what must not change is read as a placeholder. Whatever the generator leaves
as it was comes back byte for byte.
"""

import re
from collections.abc import Container, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from tonedown.rewrite.sentences import Sentence, Word
from tonedown.rewrite.tags import WORD
from tonedown.text.tags import tags

_NAME, _NUMBER = "NAME", "NUM"
_PLACEHOLDERS = frozenset({"URL", "@user", "EMOJI", "CODE", "QUOTE", _NAME, _NUMBER})
_EMPTY_ELEMENT = re.compile(r"<(\w+)></\1>")
_HASHTAG = re.compile(r"(?<![\w&])#\w+")
_CONTEXT_WORDS = 10


class _Piece(NamedTuple):
    start: int
    end: int
    shown: str
    spaced: bool  # from the piece before it


def _shown(sentence: Sentence, word: Word, names: Container[str] | None) -> str:
    written = sentence.written(word)
    if names is not None and (written in names or (written.isdigit() and not word.offends)):
        return _NUMBER if written.isdigit() else _NAME
    return written if written.lower() == word.plain else sentence.cleaned_form(word)


def _tokens(sentence: Sentence, names: Container[str] | None) -> Iterator[tuple[int, int, str]]:
    """Hashtags, and whatever else cleaning makes several words of, are read as they were typed."""
    typed = [found.span() for found in _HASHTAG.finditer(sentence.text)]
    for word in sentence.words:
        if not word.protected and not any(start <= word.start < end for start, end in typed):
            if len(word.parts) > 1:
                typed.append((word.start, word.end))
            else:
                yield word.start, word.end, _shown(sentence, word, names)
    yield from ((*found.span(), found[0]) for place in typed for found in WORD.finditer(sentence.text, *place))


def names_in(sentence: Sentence) -> set[str]:
    """Capitalised words that no dictionary has, which a generator is likeliest to misspell."""
    words = (word for word in sentence.words[1:] if word.spoken and not word.offends and word.plain.isalpha())
    unknown = (word for word in words if not sentence.language.words.known(word.plain))
    return {written for word in unknown if (written := sentence.written(word)).istitle()}


class Masked:
    """With `names`, those and all numbers are placeholders too."""

    def __init__(self, sentence: Sentence, names: Container[str] | None = None) -> None:
        self._written = text = sentence.text
        self._tags = [(tag.start, tag.end) for tag in tags(text, 0, len(text))] if "<" in text else []
        found = [*sentence.fixed, *_tokens(sentence, names)]
        self._pieces: list[_Piece] = []
        for start, end, shown in sorted(found, key=lambda token: (token[0], -token[1])):
            done = self._pieces[-1].end if self._pieces else 0
            if start >= done and not any(a <= start < b for a, b in self._tags):
                glued = self._pieces and {shown, self._pieces[-1].shown} & _PLACEHOLDERS
                apart = bool(glued) and (self._pieces[-1].shown[-1] + shown[0]).isalnum()
                self._pieces.append(_Piece(start, end, shown, apart or any(map(str.isspace, text[done:start]))))
        self.text = "".join(" " * piece.spaced + piece.shown for piece in self._pieces).strip()

    def restored(self, output: str) -> str | None:
        """None if it lost, moved or made up a placeholder."""
        old, new = self._pieces, list(WORD.finditer(output))
        matcher = SequenceMatcher(None, [p.shown.lower() for p in old], [m[0].lower() for m in new], autojunk=False)
        text, done = "", 0
        for kind, low, high, new_low, new_high in matcher.get_opcodes():
            gone, added = old[low:high], new[new_low:new_high]
            space = " " * bool(text and added and output[added[0].start() - 1].isspace())
            if kind == "equal":
                kept = self._written[gone[0].start : gone[-1].end]
                if (low or new_low) and gone[0].shown[1:] == added[0][0][1:] and kept[0] == gone[0].shown[0]:
                    kept = added[0][0][0] + kept[1:]  # a word that now begins the sentence, or no longer does
                text += self._tags_in(done, gone[0].start, space) + kept
                done = gone[-1].end
            elif _PLACEHOLDERS.intersection([*(piece.shown for piece in gone), *(match[0] for match in added)]):
                return None
            elif added:
                start = gone[0].start if gone else done
                text += self._tags_in(done, start, space) + output[added[0].start() : added[-1].end()]
                done = start
        text += self._tags_in(done, len(self._written), "")
        return _EMPTY_ELEMENT.sub("", text) if not _EMPTY_ELEMENT.search(self._written) else text

    def _tags_in(self, start: int, end: int, space: str) -> str:
        """The HTML tags of a stretch whose words are gone, with the space before the first that opens."""
        found = _EMPTY_ELEMENT.sub("", "".join(self._written[a:b] for a, b in self._tags if start <= a < end))
        closing = re.match(r"(?:</[^>]*>)*", found)
        cut = closing.end() if closing else 0
        return found[:cut] + space + found[cut:]


def contexts(sentences: Sequence[Sentence]) -> list[str]:
    """For each sentence of a post, the words before it and after it."""
    words = [[], *(Masked(sentence).text.split() for sentence in sentences), []]
    sides = zip(words, words[2:], strict=False)
    return [
        " ".join([*before[-_CONTEXT_WORDS:], "|", *after[:_CONTEXT_WORDS]]) if before or after else ""
        for before, after in sides
    ]
