"""A list of English words, for telling a disguised word from a code. `training/wordlists.py` writes it."""

import math
from functools import cache
from pathlib import Path

PATH = Path(__file__).with_name("words.txt")
_LONGEST = 20


@cache
def _table() -> dict[str, tuple[int, str]]:
    lines = PATH.read_text(encoding="utf-8").splitlines()
    return {word.lower(): (rank, word) for rank, word in enumerate(lines) if not word.startswith("#")}


def known(word: str) -> bool:
    return word in _table()


def commonest(candidates: list[str]) -> str | None:
    table = _table()
    return min((word for word in candidates if word in table), key=table.__getitem__, default=None)


def usual_case(word: str) -> str:
    """The spelling that a cased model knows best: "london" gives "London"."""
    entry = _table().get(word)
    return entry[1] if entry else word


def segment(letters: str) -> list[str] | None:
    """Split run-together words by Zipf's law, or give None where the result would be crumbs."""
    table = _table()
    best = [(0.0, 0)] + [(math.inf, 0)] * len(letters)
    for end in range(1, len(letters) + 1):
        for start in range(max(0, end - _LONGEST), end):
            if entry := table.get(letters[start:end]):
                best[end] = min(best[end], (best[start][0] + math.log(10 * (entry[0] + 10)), start))
    if best[-1][0] == math.inf:
        return None
    found, end = [], len(letters)
    while end:
        found.append(letters[best[end][1] : end])
        end = best[end][1]
    return found[::-1] if len(letters) >= 2.5 * len(found) else None
