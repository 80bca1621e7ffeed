"""A platform's rules: from scores to a label, and from a label to a decision."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from tonedown import toml_file
from tonedown.detect.clean import clean
from tonedown.detect.terms import Terms
from tonedown.digest import digest
from tonedown.messages import ClassScores, Decision, Label


def _term(term: str) -> str:
    cleaned = clean(term)
    if not cleaned or "@user" in cleaned or cleaned.lower() == "url":
        raise ValueError("a term must be a word or a phrase, not empty, a link or a mention")
    return term


class Thresholds(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    hate: float = Field(0.45, gt=0, le=1)
    offensive: float = Field(0.59, gt=0, le=1)


class Policy(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    thresholds: Thresholds = Thresholds()
    flag: list[Literal["hate", "offensive"]] = ["hate", "offensive"]
    review_band: float = Field(0.01, ge=0, lt=1)
    unsupported_language: Decision = "review"
    block: list[Annotated[str, AfterValidator(_term)]] = []
    allow: list[Annotated[str, AfterValidator(_term)]] = []

    @classmethod
    def load(cls, path: Path | None) -> "Policy":
        return toml_file.read(path, cls) if path else cls()

    @cached_property
    def version(self) -> str:
        lists = {name: sorted(set(getattr(self, name))) for name in ("flag", "block", "allow")}
        return digest(self.model_dump() | lists)

    @cached_property
    def blocked(self) -> Terms:
        return Terms(self.block)

    @cached_property
    def allowed(self) -> Terms:
        return Terms(self.allow)

    def label(self, scores: ClassScores) -> Label:
        if scores["hate"] >= self.thresholds.hate:
            return "hate"
        return "offensive" if scores["offensive"] + scores["hate"] >= self.thresholds.offensive else "neutral"

    def into_band(self, scores: ClassScores) -> float:
        """How far the scores reach into the review band of a label that flags. Negative if they fall short."""
        margins = {
            "hate": scores["hate"] - self.thresholds.hate,
            "offensive": scores["offensive"] + scores["hate"] - self.thresholds.offensive,
        }
        return max((margins[label] + self.review_band for label in self.flag), default=-1.0)
