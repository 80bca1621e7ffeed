"""Tell the language of a text where that is sure. Slang, names and short posts get the benefit of the doubt."""

import re

import pycld2
import regex

from tonedown.text.clean import LINK, MENTION
from tonedown.text.language import Language

_WORD = re.compile(r"[^\W\d_]+")
_NOT_PROSE = regex.compile(r"[\p{C}\p{S}]+")  # the detector refuses control characters
_MOSTLY = 0.8
_RENAMED = {"iw": "he", "jw": "jv", "xx": "und"}


def identify(text: str, cleaned: str, language: Language) -> str | None:
    """A code of two letters where the language has one, or None if unsure."""
    found = _WORD.findall(cleaned.lower())
    letters = sum(map(len, found))
    if sum(len(word) for word in found if language.words.known(word)) >= _MOSTLY * letters or letters < 2:
        return language.code if letters >= 2 else None
    prose = _NOT_PROSE.sub(" ", MENTION.sub(" ", LINK.sub(" ", text)))
    latin = 2 * sum(len(word) for word in found if word.isascii()) > letters
    reliable, _, languages = pycld2.detect(prose, isPlainText=True, bestEffort=not latin and letters > 3)
    code = languages[0][1].partition("-")[0]
    return _RENAMED.get(code, code) if reliable and code != "un" and (not latin or len(found) > 2) else None
