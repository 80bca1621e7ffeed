"""The policy file: a platform's thresholds, actions and terms."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from tonedown.contract import toml_file
from tonedown.contract.categories import CATEGORIES, Decision
from tonedown.contract.digest import digest

Markup = Literal["markdown", "html", "plain"]
# The categories that `flag` and `[thresholds]` speak for, each with its name there.
OF_THE_SOFTMAX = {"hate": "hate", "insult": "offensive", "profanity": "offensive"}


def _category(name: str) -> str:
    if name not in CATEGORIES:
        raise ValueError(f"no such category; they are {', '.join(CATEGORIES)}")
    return name


class Thresholds(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    hate: float = Field(0.45, gt=0, le=1)
    offensive: float = Field(0.59, gt=0, le=1)


class Rule(BaseModel):
    """What a file says of one category."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    action: Decision | None = None
    threshold: float | None = Field(None, gt=0, le=1)


class Policy(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    thresholds: Thresholds = Thresholds()
    flag: list[Literal["hate", "offensive"]] = ["hate", "offensive"]
    categories: dict[Annotated[str, AfterValidator(_category)], Rule] = {}
    review_band: float = Field(0.01, ge=0, lt=1)
    markup: Markup = "markdown"
    quoted: Decision = "review"
    unsupported_language: Decision = "review"
    block: list[str] = []
    allow: list[str] = []

    @classmethod
    def load(cls, path: Path | None) -> "Policy":
        return toml_file.read(path, cls) if path else cls()

    @cached_property
    def actions(self) -> dict[str, Decision]:
        found = {name: category.action for name, category in CATEGORIES.items()}
        found |= {name: "allow" for name, label in OF_THE_SOFTMAX.items() if label not in self.flag}
        return found | {name: rule.action for name, rule in self.categories.items() if rule.action}

    @cached_property
    def own_thresholds(self) -> dict[str, float]:
        """Those that the file sets. Each decides its category alone, whatever the label."""
        return {name: rule.threshold for name, rule in self.categories.items() if rule.threshold}

    @cached_property
    def category_thresholds(self) -> dict[str, float]:
        return {name: category.threshold for name, category in CATEGORIES.items()} | self.own_thresholds

    @cached_property
    def needing_a_label(self) -> frozenset[str]:
        """A file that raises `[thresholds]` means to flag less, which the categories must not undo."""
        return frozenset(OF_THE_SOFTMAX.keys() - self.own_thresholds if "thresholds" in self.model_fields_set else ())

    @cached_property
    def version(self) -> str:
        terms = {name: sorted(set(getattr(self, name))) for name in ("block", "allow")}
        rules = self.actions, self.category_thresholds, self.own_thresholds, sorted(self.needing_a_label)
        return digest(self.model_dump(exclude={"flag", "categories"}) | terms, rules)
