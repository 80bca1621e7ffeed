"""A policy compiled for a language: its table of rules, its terms, and the same for each of its channels."""

from functools import cached_property
from pathlib import Path

from tonedown.config.policy import Policy
from tonedown.contract.descriptions import DESCRIPTIONS
from tonedown.contract.errors import Fatal
from tonedown.detect.kinds import KINDS
from tonedown.detect.terms import PolicyTerms, compile_terms
from tonedown.text.language import Language


class Rules:
    def __init__(self, policy: Policy, language: Language) -> None:
        self.policy, self.language, self.version = policy, language, policy.version
        self.terms = PolicyTerms(policy, language)
        self.kinds = [kind(policy, self.terms) for kind in KINDS]
        by_kind = [list(kind.rules()) for kind in self.kinds]
        self.table = [rule for rules in by_kind for rule in rules]
        self.precedence = {rule.name: index for index, rules in enumerate(by_kind) for rule in rules}
        for name, channel in policy.channels.items():
            compile_terms(f"channels.{name}.block", channel.block, language)
            compile_terms(f"channels.{name}.allow", channel.allow, language)
        channels = {name: Rules(policy.of_channel(name), language) for name in policy.channel_names}
        self._channels = {name.casefold(): rules for name, rules in channels.items()} | channels
        self.has_plain_rules = any(rule.in_plain_words for rule in policy.rules.values())
        # Each behaviour's longest window and highest limit, in any channel.
        self.widest_behaviour: dict[str, tuple[int, int]] = {}
        for rules in (self, *channels.values()):
            for name, limit in rules.policy.behaviour.limits.items():
                seconds, count = self.widest_behaviour.get(name, (0, 0))
                self.widest_behaviour[name] = max(seconds, limit.seconds), max(count, limit.count)

    def of_channel(self, name: str | None) -> "Rules":
        """Return the channel's rules, or else the file's own. The name counts in any case, but an exact one wins."""
        return (self._channels.get(name) or self._channels.get(name.casefold(), self)) if name else self

    def lacks_channel(self, name: str | None) -> bool:
        """Return whether the policy has channels, and a post names one that is not among them."""
        return bool(name and self.policy.channels) and self.of_channel(name) is self

    def description(self, rule: str) -> str:
        """Return what it means that a rule fired, as a sentence."""
        says = self.policy.rules[rule].says if rule in self.policy.rules else None
        return DESCRIPTIONS.get(rule) or f"It breaks this community's rule “{says or rule}”."

    @cached_property
    def for_html(self) -> "Rules":
        """Return the rules for a text that is known to be HTML, whatever the policy expects."""
        keys = self.policy.model_dump(exclude_unset=True) | {"markup": "html"}
        return Rules(Policy.model_validate(keys), self.language)

    @classmethod
    def load(cls, path: Path | None, language: Language) -> "Rules":
        try:
            return cls(Policy.load(path), language)
        except ValueError as error:
            raise Fatal(f"{path}: {error}") from None
