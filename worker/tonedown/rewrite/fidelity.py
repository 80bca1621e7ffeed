"""Whether a candidate still says what its sentence said, and is still a sentence."""

import re
from collections import Counter
from difflib import SequenceMatcher

from tonedown.rewrite.sentences import Sentence, Word

_BROKEN = 0.78
_MOST_LOST = 2
NEGATION = re.compile(
    r"not|no|never|nor|neither|none|nothing|nobody|without|cannot|\w+n't|(?:do|does|did|ca|wo|is|ai)nt"
)
_NUMBER = re.compile(r".*\d.*|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|hundred|thousand|million")
SMALL_WORDS = frozenset(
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


def _written(sentence: Sentence, word: Word) -> str:
    return sentence.text[word.start : word.end]


def _must_survive(sentence: Sentence, names: bool) -> Counter[str]:
    found: Counter[str] = Counter()
    for index, word in enumerate(sentence.words):
        name = index > 0 and _written(sentence, word).istitle() and word.plain.partition("'")[0] not in SMALL_WORDS
        if word.protected:
            found[_written(sentence, word)] += 1
        elif NEGATION.fullmatch(word.plain):
            found["not"] += 1
        elif not word.offends and (_NUMBER.fullmatch(word.plain) or name or not names):
            found[word.plain] += 1
    return found


def _stumps(sentence: Sentence) -> int:
    return len(_STUMP.findall(f" ^ {' '.join(sentence.plain)} $ "))


def _balanced(text: str) -> bool:
    opened, closed = re.findall(r"(?<![\w*])\*+\w", text), re.findall(r"[^\s*]\*+(?![\w*])", text)
    return len(opened) == len(closed) and text.count('"') % 2 == 0 and text.count("(") <= text.count(")")


def faithful(original: Sentence, candidate: Sentence) -> bool:
    """By rules alone: negations, numbers, names and protected parts survive, and so does nearly all of the rest."""
    kept = Counter(word.plain for word in original.words if word.spoken and not word.offends)
    lost = [word for word in (kept - Counter(candidate.plain)).elements() if word not in SMALL_WORDS]
    return (
        not _must_survive(original, names=True) - _must_survive(candidate, names=False)
        and len(lost) <= _MOST_LOST
        and sum(word.spoken for word in candidate.words) >= min(2, kept.total()) > 0
        and _balanced(candidate.text) >= _balanced(original.text)
        and _stumps(candidate) <= _stumps(original)
    )


def invents(original: Sentence, candidate: Sentence) -> bool:
    """It adds a negation, a number, a link or a mention, or more words than its changes call for."""
    facts = _must_survive(candidate, names=False) - _must_survive(original, names=False)
    new = [word for word in facts.elements() if word not in SMALL_WORDS]
    added = any(word.protected and _written(candidate, word) in facts for word in candidate.words)
    most = _MOST_LOST + len(original.offending)
    return added or "not" in new or any(map(_NUMBER.fullmatch, new)) or sum(word[0].isalnum() for word in new) > most


def fluent(original: Sentence, candidate: Sentence) -> bool:
    """By the tagger: it finds no gap or misfit where the candidate differs."""
    tags = [*(word.tag for word in candidate.words), candidate.end_tag]
    changes = SequenceMatcher(None, original.plain, candidate.plain, autojunk=False).get_opcodes()
    return all(
        tag.broken < _BROKEN for kind, *_, start, end in changes if kind != "equal" for tag in tags[start : end + 1]
    )
