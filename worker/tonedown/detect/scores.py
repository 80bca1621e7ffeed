"""The classes, and the one interface through which detection reaches the models."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Scores(NamedTuple):
    neutral: float
    offensive: float
    hate: float


CLASSES = Scores._fields
MemberScores = dict[str, Scores]


class Scorer(Protocol):
    @property
    def version(self) -> str:
        """A hash of all that can change a score."""

    async def score(self, windows: Sequence[str]) -> list[MemberScores]:
        """Each member's calibrated softmax for each window of cleaned text."""
