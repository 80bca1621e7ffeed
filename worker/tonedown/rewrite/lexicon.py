"""Offending words, each with how often people blamed it. `training/wordlists.py` writes the list."""

from functools import cache
from pathlib import Path

PATH = Path(__file__).with_name("lexicon.txt")


@cache
def scores() -> dict[str, float]:
    lines = PATH.read_text(encoding="utf-8").splitlines()
    return {word: float(score) for word, score in (line.split() for line in lines if not line.startswith("#"))}
