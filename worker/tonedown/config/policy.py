"""The policy file: a platform's thresholds, actions and terms."""

from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from tonedown.config import toml_file
from tonedown.config.behaviour import Behaviour
from tonedown.config.community_rule import MOST_RULES, CommunityRule, RuleName
from tonedown.contract.categories import CATEGORIES, PERSONAL_INFO, CategoryName, Decision, PersonalKind, plain_name
from tonedown.contract.digest import digest

Markup = Literal["markdown", "html", "plain", "name"]
# The categories that `flag` and `[thresholds]` speak for, each with its name there.
SOFTMAX_LABELS = {"hate": "hate", "insult": "offensive", "profanity": "offensive"}


class Thresholds(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    hate: float = Field(0.35, gt=0, le=1)
    offensive: float = Field(0.61, gt=0, le=1)


class CategoryPolicy(BaseModel):
    """What a file says of one category."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    action: Decision | None = None
    threshold: float | None = Field(None, gt=0, le=1)
    allow: list[PersonalKind] = []


class _Keys(BaseModel):
    """What a file, or one of its channels, may set."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    thresholds: Thresholds = Thresholds()
    flag: list[Literal["hate", "offensive"]] = ["hate", "offensive"]
    categories: dict[CategoryName, CategoryPolicy] = {}
    review_band: float = Field(0.04, ge=0, lt=1)
    markup: Markup = "markdown"
    quoted: Decision = "review"
    unsupported_language: Decision = "review"
    behaviour: Behaviour = Behaviour()
    block: list[str] = []
    allow: list[str] = []

    @field_validator("categories")
    @classmethod
    def _allows_kinds_of_personal_info_alone(cls, categories: dict[str, CategoryPolicy]) -> dict[str, CategoryPolicy]:
        if wrong := [name for name, category in categories.items() if category.allow and name != PERSONAL_INFO]:
            raise ValueError(f"only {PERSONAL_INFO} has kinds to allow, and {wrong[0]} has none")
        return categories


def _merged(base: dict[str, Any], override: dict[str, Any]) -> dict[str, Any]:
    tables = {key: _merged(base[key], value) for key, value in override.items() if isinstance(base.get(key), dict)}
    return base | override | tables


class Policy(_Keys):
    channels: dict[str, _Keys] = {}
    rules: dict[RuleName, CommunityRule] = {}

    @field_validator("rules")
    @classmethod
    def _are_few_and_distinct(cls, rules: dict[str, CommunityRule]) -> dict[str, CommunityRule]:
        if len(rules) > MOST_RULES:
            raise ValueError(f"there are {len(rules)} rules, and a policy may have {MOST_RULES}")
        for name, count in Counter(map(plain_name, rules)).most_common(1):
            if count > 1:
                raise ValueError(f"two rules are named {name}, but for letter case or hyphens")
        return rules

    @classmethod
    def load(cls, path: Path | None) -> "Policy":
        return toml_file.read(path, cls) if path else cls()

    def of_channel(self, name: str) -> "Policy":
        """Return the channel's policy. Its tables merge with the file's by key, and its terms add to the file's."""
        channel = self.channels.get(name, _Keys())
        file = self.model_dump(exclude_unset=True, exclude={"channels", "rules"})
        terms = {"block": self.block + channel.block, "allow": self.allow + channel.allow}
        rules = {
            key: rule.model_copy(update={"channels": None}) for key, rule in self.rules.items() if rule.applies_in(name)
        }
        return Policy.model_validate(_merged(file, channel.model_dump(exclude_unset=True)) | terms | {"rules": rules})

    @cached_property
    def channel_names(self) -> list[str]:
        """Return the channels that have a table, and those that only a rule names."""
        tabled = set(map(str.casefold, self.channels))
        named = {name.casefold(): name for rule in self.rules.values() for name in rule.channels or ()}
        return [*self.channels, *(name for folded, name in named.items() if folded not in tabled)]

    @cached_property
    def active_rules(self) -> dict[str, CommunityRule]:
        """Return the community's rules that are not kept for some channels."""
        return {name: rule for name, rule in self.rules.items() if not rule.channels}

    @cached_property
    def plain_rules(self) -> dict[str, CommunityRule]:
        """Return the active rules that a model reads."""
        return {name: rule for name, rule in self.active_rules.items() if rule.in_plain_words}

    @cached_property
    def actions(self) -> dict[str, Decision]:
        actions = {name: category.action for name, category in CATEGORIES.items()}
        actions |= {name: "allow" for name, label in SOFTMAX_LABELS.items() if label not in self.flag}
        return actions | {name: rule.action for name, rule in self.categories.items() if rule.action}

    @cached_property
    def own_thresholds(self) -> dict[str, float]:
        """Return the thresholds that the file sets. Each decides its category alone, whatever the label."""
        return {name: rule.threshold for name, rule in self.categories.items() if rule.threshold}

    @cached_property
    def category_thresholds(self) -> dict[str, float]:
        return {name: category.threshold for name, category in CATEGORIES.items()} | self.own_thresholds

    @cached_property
    def allowed_personal_info(self) -> list[PersonalKind]:
        return sorted(set(self.categories.get(PERSONAL_INFO, CategoryPolicy()).allow))

    @cached_property
    def needing_a_label(self) -> frozenset[str]:
        """Return the categories that need their label too: raising a label's threshold is meant to flag less of it."""
        defaults = Thresholds().model_dump()
        raised = {label for label, threshold in self.thresholds if threshold > defaults[label]}
        return frozenset(
            {name for name, label in SOFTMAX_LABELS.items() if label in raised} - self.own_thresholds.keys()
        )

    @cached_property
    def version(self) -> str:
        terms = {name: sorted(set(getattr(self, name))) for name in ("block", "allow")}
        rules = self.actions, self.category_thresholds, self.own_thresholds, sorted(self.needing_a_label)
        channels = {name: self.of_channel(name).version for name in self.channels}
        keys = self.model_dump(exclude={"flag", "categories", "channels"}) | terms
        return digest(keys, rules, self.allowed_personal_info, channels)
