"""A window's scores, and the one interface through which detection reaches the members."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Protocol, TypedDict

from tonedown.contract.categories import CATEGORIES, CLASSES, TOPICS
from tonedown.contract.messages import ClassScores
from tonedown.contract.models import MemberAnswer


class WindowScores(TypedDict):
    scores: ClassScores
    members: dict[str, ClassScores]
    categories: dict[str, float]
    topics: dict[str, float]


def _class_scores(neutral: float, offensive: float, hate: float) -> ClassScores:
    return {"neutral": round(neutral, 6), "offensive": round(offensive, 6), "hate": round(hate, 6)}


def _means(by_member: Sequence[Mapping[str, float]], names: Iterable[str]) -> dict[str, float]:
    known = {name: [scores[name] for scores in by_member if name in scores] for name in names}
    return {name: round(sum(scores) / len(scores), 6) for name, scores in known.items() if scores}


def averaged(answers: Mapping[str, MemberAnswer]) -> WindowScores:
    """Return the mean of the members' answers. A category or a topic is the mean over the members that know it."""
    members = {name: _class_scores(**answer["scores"]) for name, answer in answers.items()}
    means = (sum(scores[label] for scores in members.values()) / len(members) for label in CLASSES)
    categories = _means([answer["categories"] for answer in answers.values()], CATEGORIES)
    topics = _means([answer.get("topics", {}) for answer in answers.values()], TOPICS)
    return {"scores": _class_scores(*means), "members": members, "categories": categories, "topics": topics}


class Scorer(Protocol):
    @property
    def version(self) -> str:
        """Return a hash of all that can change a score."""

    @property
    def languages(self) -> Collection[str]:
        """Return the codes of the supported languages."""

    @property
    def multilingual(self) -> bool:
        """Return whether some member knows a language other than English, supported or not."""

    async def score(self, windows: Sequence[str], language: str, rough: bool = False) -> list[WindowScores | None]:
        """Return the scores of each window of cleaned text, or None where a member failed.

        `rough` scores are the first member's alone, which cost far less.
        """
