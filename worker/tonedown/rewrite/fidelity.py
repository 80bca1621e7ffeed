"""The exact checks: what a candidate must keep, and may not make up. The critic judges the rest."""

import re
from collections import Counter
from difflib import SequenceMatcher

from tonedown.rewrite.sentences import Sentence

_MOST_NEW_WORDS = 2  # for a free strategy, besides one for each offending word
_LONGER = 40  # characters


def _fixed(sentence: Sentence) -> list[str]:
    return [sentence.text[start:end] for start, end, _ in sorted(sentence.fixed)]


def _numbers(sentence: Sentence) -> Counter[str]:
    number = sentence.language.grammar.number
    return Counter(word.plain for word in sentence.words if word.spoken and number.fullmatch(word.plain))


def _negations(words: list[str], sentence: Sentence) -> int:
    return sum(bool(sentence.language.grammar.negation.fullmatch(word)) for word in words)


def _balanced(text: str) -> bool:
    opened, closed = re.findall(r"(?<![\w*])\*+\w", text), re.findall(r"[^\s*]\*+(?![\w*])", text)
    return len(opened) == len(closed) and text.count('"') % 2 == 0 and text.count("(") <= text.count(")")


def keeps_parts(original: Sentence, candidate: Sentence) -> bool:
    """In any language: the same links, mentions, emoji, code, quotations and figures, on as many lines."""
    rude = Counter(w.plain for w in original.words if w.offends and re.search(r"\d[a-z]|[a-z]\d", w.plain))  # "pr1ck"
    return (
        _fixed(original) == _fixed(candidate)
        and _numbers(original) - rude == _numbers(candidate) - rude
        and len(original.text.splitlines()) == len(candidate.text.splitlines())
        and len(candidate.text) <= len(original.text) + _LONGER
        and _balanced(candidate.text) >= _balanced(original.text)
    )


def _keeps_negations(original: Sentence, candidate: Sentence) -> bool:
    """None is lost. One may stand in for words that go, as "not true" does for "rubbish", but none is just put in."""
    changes = SequenceMatcher(None, original.plain, candidate.plain, autojunk=False).get_opcodes()
    put_in = [word for kind, *_, start, end in changes if kind == "insert" for word in candidate.plain[start:end]]
    gained = _negations(candidate.plain, candidate) - _negations(original.plain, original)
    return gained == 0 or (gained > 0 and not _negations(put_in, candidate))


def faithful(original: Sentence, candidate: Sentence) -> bool:
    small_words = original.language.grammar.small_words
    later = (word for word in original.words[1:] if word.spoken and not word.offends)
    names = {w.plain for w in later if original.written(w).istitle() and w.plain.partition("'")[0] not in small_words}
    return (
        bool(candidate.spoken)
        and keeps_parts(original, candidate)
        and _keeps_negations(original, candidate)
        and names <= set(candidate.plain)
    )


def invents(original: Sentence, candidate: Sentence) -> bool:
    """It adds a negation, or more words than its changes call for."""
    spoken = Counter(candidate.plain[index] for index in candidate.spoken) - Counter(original.plain)
    new = [word for word in spoken.elements() if word not in original.language.grammar.small_words]
    more = _negations(candidate.plain, candidate) > _negations(original.plain, original)
    return more or len(new) > _MOST_NEW_WORDS + len(original.offending)
