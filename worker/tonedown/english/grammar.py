"""The grammar by which an English edit is repaired and checked."""

import re

from tonedown.text.language import Grammar

_NEGATION = re.compile(
    r"not|no|never|nor|neither|none|nothing|nobody|without|cannot|\w+n't|(?:do|does|did|ca|wo|is|ai)nt"
)
_NUMBER = re.compile(
    r".*\d.*|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|(?:dozen|hundred|thousand|[mb]illion|trillion)s?|twice"
)
_SMALL_WORDS = frozenset(
    """a all am an and are as at be been but by da dat did do does for from get give gives go god got has have he
    her him his holy i if in is it its just like me my of off oh on or our out piece she shut so some such that
    the their them these they this those to too u up ur was we were what with ya yo you your""".split()
)
_ARTICLE = re.compile(r"(?i)(?<![\w'’@#/`-])(a)(n?)( +)\Z")
_VOWEL_SOUND = re.compile(r"(?i)(?!uni[^dmn]|us[aeu]|uti|eu|one\b|once)[aeiou]|hour|honest|hono|heir|8")
_LEADS_ON = re.compile(r"(?i)\b(an?|the|this|that|these|those|my|your|his|her|its|our|their|of|is|are|was|were) *\Z")


def _with_article(left: str, right: str) -> str:
    found = _ARTICLE.search(left)
    if not found or not right[:1].isalnum():
        return left
    wanted = ("N" if right.isupper() else "n") if _VOWEL_SOUND.match(right) else ""
    return left if wanted.lower() == found[2].lower() else left[: found.start()] + found[1] + wanted + found[3]


GRAMMAR = Grammar(
    negation=_NEGATION,
    number=_NUMBER,
    small_words=_SMALL_WORDS,
    leads_on=_LEADS_ON,
    abbreviation=r"mrs?|ms|dr|st|vs|e\.g|i\.e|u\.s",
    capitalise=lambda text: re.sub(r"\bi\b", "I", text),
    agree=_with_article,
)
