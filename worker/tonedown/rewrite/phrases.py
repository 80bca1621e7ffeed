"""Look a sentence's offending words up in the phrase book, whose format is described at its top."""

import re
import tomllib
from collections import defaultdict
from functools import cache, lru_cache

import regex

from tonedown.rewrite.sentences import Sentence
from tonedown.rewrite.splice import Changes
from tonedown.text.language import Language


@cache
def _book(language: Language) -> dict[str, list[tuple[regex.Pattern[str], list[str]]]]:
    book = tomllib.loads((language.folder / "phrases.toml").read_text(encoding="utf-8"))
    sets = book.pop("sets")

    def expanded(pattern: str) -> str:
        return re.sub(r"[A-Z]{2,}", lambda name: f"(?:{expanded('|'.join(sets[name[0]].split()))})", pattern)

    def compiled(pattern: str) -> regex.Pattern[str]:
        before, _, rest = pattern.rpartition(" < ")
        target, _, after = rest.partition(" > ")
        look = (f"(?<= (?:{before}) )" if before else "(?<= )"), (f"(?= (?:{after}) )" if after else "(?= )")
        return regex.compile(expanded(f"{look[0]}(?:{target}){look[1]}"))

    return {part: [(compiled(pattern), options) for pattern, options in rules.items()] for part, rules in book.items()}


@lru_cache(maxsize=8)
def _matches(language: Language, part: str, plain: tuple[str, ...]) -> list[tuple[range, list[str]]]:
    line = f" ⟨ {' '.join(plain)} ⟩ "
    found = []
    for pattern, options in _book(language)[part]:
        for match in pattern.finditer(line):
            first = line.count(" ", 0, match.start()) - 2
            found.append((range(first, first + match[0].count(" ") + 1), [match.expand(option) for option in options]))
    return found


def find(part: str, sentence: Sentence) -> dict[int, list[Changes]]:
    """For each offending word that a rule covers, the changes on offer, in the book's order."""
    offers: defaultdict[int, list[Changes]] = defaultdict(list)
    plain = tuple("§" if word.protected else word.plain for word in sentence.words)
    for covered, options in _matches(sentence.language, part, plain):
        if covered.start >= 0 and covered.stop <= len(plain) and "§" not in plain[covered.start : covered.stop]:
            for index in set(sentence.offending).intersection(covered):
                offers[index] += [dict.fromkeys(covered, "") | {covered[0]: option} for option in options]
    return dict(offers)
