"""A window's scores, and the one interface through which detection reaches the members."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Protocol, TypedDict

from tonedown.contract.categories import CATEGORIES, CLASSES
from tonedown.contract.messages import ClassScores


class WindowScores(TypedDict):
    scores: ClassScores
    members: dict[str, ClassScores]
    categories: dict[str, float]


def _class_scores(neutral: float, offensive: float, hate: float) -> ClassScores:
    return {"neutral": round(neutral, 6), "offensive": round(offensive, 6), "hate": round(hate, 6)}


def categories_of(answer: Sequence[Any]) -> Mapping[str, float]:
    """A Triton of the first release answers with the classes alone."""
    _, offensive, hate, *more = answer
    return more[0] if more else {"hate": hate, "insult": offensive}


def averaged(answers: Mapping[str, Sequence[Any]]) -> WindowScores:
    """From each member's answer. A category is the mean over the members that know it."""
    members = {name: _class_scores(*answer[: len(CLASSES)]) for name, answer in answers.items()}
    means = (sum(scores[label] for scores in members.values()) / len(members) for label in CLASSES)
    given = [categories_of(answer) for answer in answers.values()]
    known = {name: [scores[name] for scores in given if name in scores] for name in CATEGORIES}
    categories = {name: round(sum(scores) / len(scores), 6) for name, scores in known.items() if scores}
    return {"scores": _class_scores(*means), "members": members, "categories": categories}


class Scorer(Protocol):
    @property
    def version(self) -> str:
        """A hash of all that can change a score."""

    @property
    def languages(self) -> Collection[str]:
        """The supported ones."""

    @property
    def multilingual(self) -> bool:
        """Whether some member knows a language other than English, supported or not."""

    async def score(self, windows: Sequence[str], language: str) -> list[WindowScores | None]:
        """For each window of cleaned text; None where a member failed."""
