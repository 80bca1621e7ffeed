"""The members' scores, and the one interface through which detection reaches the members."""

from collections.abc import Sequence
from typing import Protocol

from tonedown.contract.messages import ClassScores

MemberScores = dict[str, ClassScores]


def class_scores(neutral: float, offensive: float, hate: float) -> ClassScores:
    return {"neutral": round(neutral, 6), "offensive": round(offensive, 6), "hate": round(hate, 6)}


def mean(members: MemberScores) -> ClassScores:
    neutral = offensive = hate = 0.0
    for scores in members.values():
        neutral += scores["neutral"]
        offensive += scores["offensive"]
        hate += scores["hate"]
    return class_scores(neutral / len(members), offensive / len(members), hate / len(members))


class Scorer(Protocol):
    @property
    def version(self) -> str:
        """A hash of all that can change a score."""

    async def score(self, windows: Sequence[str]) -> list[MemberScores | None]:
        """Each member's calibrated softmax for each window of cleaned text; None where one of them failed."""
