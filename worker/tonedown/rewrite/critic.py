"""What the critic is asked, and what it answers. Training, the engine and the gate all share these.

Given a text as it stands, it says whether that is uncivil, and whether some harm is its whole message. Given a change,
it says whether the result is uncivil, unfaithful or broken.
"""

import math
from collections.abc import Mapping
from difflib import SequenceMatcher

from tonedown.contract.messages import RefusedFor
from tonedown.rewrite.masked import Masked
from tonedown.rewrite.sentences import Sentence
from tonedown.rewrite.tags import WORD

FAULTS = UNCIVIL, UNFAITHFUL, BROKEN = "uncivil", "unfaithful", "broken"
HARMS: tuple[RefusedFor, ...] = ("self_harm", "threat", "sexual", "hate")  # in the order in which they are named
ABUSE: RefusedFor = "abuse"  # and nothing else
OUTPUTS = (*FAULTS, *HARMS, ABUSE)

Opinion = Mapping[str, float]
WORST: Opinion = dict.fromkeys(OUTPUTS, 1.0)  # for a text on which the critic fails

_AROUND = 2  # words of the original on each side of its changes


def _marked(text: str, places: list[tuple[int, int]]) -> str:
    for start, end in reversed(places):
        text = f"{text[:start].rstrip()} « {text[start:end]} » {text[end:].lstrip()}"
    return " ".join(text.split())


def question(old: Sentence, new: Sentence) -> str:
    """The candidate, and then the stretch of the original that it changes, with each change between « and »."""
    texts = Masked(old).text, Masked(new).text
    before, after = ([found.span() for found in WORD.finditer(text)] for text in texts)
    was, now = ([found[0].lower() for found in WORD.finditer(text)] for text in texts)
    changes = [c for c in SequenceMatcher(None, was, now, autojunk=False).get_opcodes() if c[0] != "equal"]
    if not changes or not before:
        return texts[1]

    def place(spans: list[tuple[int, int]], low: int, high: int) -> tuple[int, int]:
        return (spans[low][0], spans[high - 1][1]) if low < high else (spans[low - 1][1] if low else 0,) * 2

    start, end = place(before, max(changes[0][1] - _AROUND, 0), min(changes[-1][2] + _AROUND, len(before)))
    gone = [(a - start, b - start) for a, b in (place(before, low, high) for _, low, high, _, _ in changes)]
    added = [place(after, low, high) for *_, low, high in changes]
    return f"{_marked(texts[1], added)} · {_marked(texts[0][start:end], gone)}"


def fitness(opinion: Opinion) -> float:
    """The chance that a candidate has no fault."""
    return math.prod(1 - opinion[fault] for fault in FAULTS)
