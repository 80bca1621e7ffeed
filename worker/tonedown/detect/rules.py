"""A policy put to work in a language: its terms, and the way from scores to a label."""

from pathlib import Path

from tonedown.contract.categories import Label
from tonedown.contract.errors import Fatal
from tonedown.contract.messages import ClassScores
from tonedown.contract.policy import Policy
from tonedown.text.language import Language
from tonedown.text.terms import Terms


def _terms(key: str, terms: list[str], language: Language) -> Terms:
    cleaned = [language.clean(term) for term in terms]
    for index, term in enumerate(cleaned):
        if not term or "@user" in term or term.lower() == "url":
            raise ValueError(f"{key}.{index}: a term must be a word or a phrase, not empty, a link or a mention")
    return Terms(cleaned)


class Rules:
    def __init__(self, policy: Policy, language: Language) -> None:
        self.policy, self.language, self.version = policy, language, policy.version
        self.blocked, self.allowed = _terms("block", policy.block, language), _terms("allow", policy.allow, language)

    @classmethod
    def load(cls, path: Path | None, language: Language) -> "Rules":
        try:
            return cls(Policy.load(path), language)
        except ValueError as error:
            raise Fatal(f"{path}: {error}") from None

    def label(self, scores: ClassScores) -> Label:
        if scores["hate"] >= self.policy.thresholds.hate:
            return "hate"
        return "offensive" if scores["offensive"] + scores["hate"] >= self.policy.thresholds.offensive else "neutral"

    def into_band(self, scores: ClassScores) -> float:
        """How far the scores reach into the review band of a label that flags. Negative if they fall short."""
        margins = {
            "hate": scores["hate"] - self.policy.thresholds.hate,
            "offensive": scores["offensive"] + scores["hate"] - self.policy.thresholds.offensive,
        }
        return max((margins[label] + self.policy.review_band for label in self.policy.flag), default=-1.0)
