"""Find the words in a post that a moderator should look at."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tonedown.config.community_rule import compiled
from tonedown.contract.categories import BLOCK
from tonedown.detect.rules import Rules
from tonedown.detect.terms import compile_terms
from tonedown.history.stored import Message
from tonedown.rewrite.results import listed_words
from tonedown.text import markup, personal_info
from tonedown.text.terms import Terms


class Marked(NamedTuple):
    start: int
    end: int
    because: str


def _fewest_words(text: str, holds: Callable[[str], bool]) -> list[tuple[int, int]]:
    """Return the first span of whole words of which `holds` is true, made as short as it can be."""
    if not holds(text):
        return []
    words = list(re.finditer(r"\S+", text))
    end = words[bisect_left(words, True, key=lambda word: holds(text[: word.end()]))].end()
    first = bisect_left(words, True, key=lambda word: not holds(text[word.start() : end])) - 1
    return [(words[max(first, 0)].start(), end)]


def _spans_of(terms: Terms, text: str, rules: Rules) -> list[tuple[int, int]]:
    """Return the terms' spans. For one in markup or an address, that is the fewest words that still hold it."""
    cleaned = rules.language.clean.with_offsets(text)

    def holds_term(part: str) -> bool:
        return rules.terms.are_in(terms, rules.terms.forms(markup.read(part, rules.policy.markup, rules.language)))

    return [cleaned.original(*span) for span in terms.find(cleaned.text)] or _fewest_words(text, holds_term)


def _of_community_rules(text: str, verdict: Message, rules: Rules) -> Iterator[Marked]:
    for name in (hit["name"] for hit in verdict["fired"] if hit["name"] in rules.policy.rules):
        rule = rules.policy.rules[name]
        spans = _spans_of(compile_terms(name, rule.terms, rules.language), text, rules) if rule.terms else []
        spans += [match.span() for pattern in rule.patterns for match in compiled(pattern).finditer(text)]
        yield from (Marked(*span, f"the rule {name}") for span in spans)


def marked(text: str, verdict: Message, rewrite: Message | None, rules: Rules) -> Iterator[Marked]:
    """Yield spans that may overlap. Terms are found by today's policy, and without a rewrite a word list serves."""
    if BLOCK in verdict["signals"]:
        yield from (Marked(*span, "a block term") for span in _spans_of(rules.terms.blocked, text, rules))
    yield from _of_community_rules(text, verdict, rules)
    if verdict.get("personal_info"):
        for kind, value in personal_info.find(text, verdict.get("language")):
            yield from (Marked(*match.span(), kind) for match in re.finditer(re.escape(value), text))
    if rewrite:
        yield from (Marked(hit["start"], hit["end"], f"offends, {hit['score']:.2f}") for hit in rewrite["spans"])
    elif verdict["decision"] != "allow":
        yield from (Marked(hit["start"], hit["end"], "often offends") for hit in listed_words(text, rules.language))
