"""Whether a candidate still says what its sentence said, and is still a sentence."""

import re
from collections import Counter
from difflib import SequenceMatcher

from tonedown.rewrite.sentences import Sentence, Word

_BROKEN = 0.78
_MOST_LOST = 2
_NEGATED = "not"  # the key that every negation is counted under


def _written(sentence: Sentence, word: Word) -> str:
    return sentence.text[word.start : word.end]


def _must_survive(sentence: Sentence, names: bool) -> Counter[str]:
    found: Counter[str] = Counter()
    grammar = sentence.language.grammar
    for index, word in enumerate(sentence.words):
        name = (
            index > 0 and _written(sentence, word).istitle() and word.plain.partition("'")[0] not in grammar.small_words
        )
        if word.protected:
            found[_written(sentence, word)] += 1
        elif grammar.negation.fullmatch(word.plain):
            found[_NEGATED] += 1
        elif not word.offends and (grammar.number.fullmatch(word.plain) or name or not names):
            found[word.plain] += 1
    return found


def _stumps(sentence: Sentence) -> int:
    return len(sentence.language.grammar.stump.findall(f" ^ {' '.join(sentence.plain)} $ "))


def _balanced(text: str) -> bool:
    opened, closed = re.findall(r"(?<![\w*])\*+\w", text), re.findall(r"[^\s*]\*+(?![\w*])", text)
    return len(opened) == len(closed) and text.count('"') % 2 == 0 and text.count("(") <= text.count(")")


def faithful(original: Sentence, candidate: Sentence) -> bool:
    """By rules alone: negations, numbers, names and protected parts survive, and so does nearly all of the rest."""
    small_words = original.language.grammar.small_words
    kept = Counter(word.plain for word in original.words if word.spoken and not word.offends)
    lost = [word for word in (kept - Counter(candidate.plain)).elements() if word not in small_words]
    return (
        not _must_survive(original, names=True) - _must_survive(candidate, names=False)
        and len(lost) <= _MOST_LOST
        and sum(word.spoken for word in candidate.words) >= min(2, kept.total()) > 0
        and _balanced(candidate.text) >= _balanced(original.text)
        and _stumps(candidate) <= _stumps(original)
    )


def invents(original: Sentence, candidate: Sentence) -> bool:
    """It adds a negation, a number, a link or a mention, or more words than its changes call for."""
    grammar = original.language.grammar
    facts = _must_survive(candidate, names=False) - _must_survive(original, names=False)
    new = [word for word in facts.elements() if word not in grammar.small_words]
    added = any(word.protected and _written(candidate, word) in facts for word in candidate.words)
    most = _MOST_LOST + len(original.offending)
    return (
        added
        or _NEGATED in new
        or any(map(grammar.number.fullmatch, new))
        or sum(word[0].isalnum() for word in new) > most
    )


def fluent(original: Sentence, candidate: Sentence) -> bool:
    """By the tagger: it finds no gap or misfit where the candidate differs."""
    tags = [*(word.tag for word in candidate.words), candidate.end_tag]
    changes = SequenceMatcher(None, original.plain, candidate.plain, autojunk=False).get_opcodes()
    return all(
        tag.broken < _BROKEN for kind, *_, start, end in changes if kind != "equal" for tag in tags[start : end + 1]
    )
