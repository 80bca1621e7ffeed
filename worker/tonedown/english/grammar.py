"""The grammar by which an English edit is repaired and checked."""

import re

from tonedown.text.language import Grammar

_NEGATION = re.compile(
    r"not|no|never|nor|neither|none|nothing|nobody|without|cannot|\w+n't|(?:do|does|did|ca|wo|is|ai)nt"
)
_NUMBER = re.compile(r".*\d.*|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|hundred|thousand|million")
_SMALL_WORDS = frozenset(
    """a all am an and are as at be been but by da dat did do does for from get give gives go god got has have he
    her him his holy i if in is it its just like me my of off oh on or our out piece she shut so some such that
    the their them these they this those to too u up ur was we were what with ya yo you your""".split()
)
_DETERMINER = r"(?:an?|the|my|your|our|their|its|every)"
_BE = r"(?:is|are|am|was|were)"
_STOP = r"(?:[.,;:!?]+|\$)"
_STUMP = re.compile(
    rf" (?:{_DETERMINER} (?:{_STOP}|{_DETERMINER}|{_BE}|of|to|and|or|but|that|who|with|on|in|for|at|out|you|i)"
    rf"|(?:of|and|or|but|as|than|such|very|because|being|be|{_BE}|you're|he's|she's|it's|they're|i'm) {_STOP}"
    rf"|(?:is|are|was|were|and|or|so|too) (?:and|or|but|enough)|\^ (?:is|are) (?:an?|not)|(\w+) \1"
    rf"|an? (?:stuff|nonsense|people) (?:{_STOP}|about|of|if|in|on|to))(?= )"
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
    vague_words=_SMALL_WORDS | {"bad", "things"},
    stump=_STUMP,
    leads_on=_LEADS_ON,
    abbreviation=r"mrs?|ms|dr|st|vs|e\.g|i\.e|u\.s",
    capitalise=lambda text: re.sub(r"\bi\b", "I", text),
    agree=_with_article,
)
