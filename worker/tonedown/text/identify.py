"""Tell text that is confidently in another language. Slang, names and short posts get the benefit of the doubt."""

import re

import pycld2
import regex

from tonedown.text.clean import LINK, MENTION
from tonedown.text.language import Language

_WORD = re.compile(r"[^\W\d_]+")
_NOT_PROSE = regex.compile(r"[\p{C}\p{S}]+")  # the detector refuses control characters
_MOSTLY = 0.8


def is_foreign(text: str, cleaned: str, language: Language) -> bool:
    found = _WORD.findall(cleaned.lower())
    letters = sum(map(len, found))
    if sum(len(word) for word in found if language.words.known(word)) >= _MOSTLY * letters or letters < 2:
        return False
    prose = _NOT_PROSE.sub(" ", MENTION.sub(" ", LINK.sub(" ", text)))
    latin = 2 * sum(len(word) for word in found if word.isascii()) > letters
    reliable, _, languages = pycld2.detect(prose, isPlainText=True, bestEffort=not latin and letters > 3)
    return bool(reliable) and languages[0][1] not in (language.code, "un") and (not latin or len(found) > 2)
