"""From texts to judgements: clean, cut into windows, score, average, apply the policy."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from tonedown.contract.categories import CLASSES, Decision, Label
from tonedown.contract.messages import ClassScores, Reason
from tonedown.detect.rules import Rules
from tonedown.detect.scores import MemberScores, Scorer, mean
from tonedown.text.identify import is_foreign
from tonedown.text.windows import windows

_LONG = 2_000


class Judgement(NamedTuple):
    decision: Decision
    label: Label | None
    reasons: list[Reason]
    scores: ClassScores | None
    members: MemberScores


UNSCORABLE = Judgement("review", None, ["unscorable"], None, {})
_EMPTY = Judgement("allow", None, ["empty"], None, {})


class _Prepared(NamedTuple):
    windows: list[str]
    reasons: list[Reason]


class Detector:
    def __init__(self, scorer: Scorer, rules: Rules) -> None:
        self.scorer, self.rules, self.language = scorer, rules, rules.language

    async def judge(self, texts: Sequence[str]) -> list[Judgement]:
        prepared = {}
        for text in dict.fromkeys(texts):
            prepared[text] = self._prepare(text)
            if len(text) > _LONG:
                await asyncio.sleep(0)  # let heartbeats through
        distinct = list(dict.fromkeys(window for item in prepared.values() for window in item.windows))
        scores = dict(zip(distinct, await self.scorer.score(distinct), strict=True))
        judged = {
            text: self._decide([scores[w] for w in item.windows], item.reasons) for text, item in prepared.items()
        }
        return [judged[text] for text in texts]

    def _prepare(self, text: str) -> _Prepared:
        cleaned = self.language.clean(text)
        reasons: list[Reason] = ["unsupported_language"] if is_foreign(text, cleaned, self.language) else []
        # An allowed term is hidden and the rest is scored, so that adding one to a post excuses nothing else.
        if allowed := self.rules.allowed.find(cleaned):
            edges = [0, *(edge for span in allowed for edge in span), len(cleaned)]
            kept = (cleaned[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
            cleaned = self.language.stand_in.join(kept)
            reasons.append("allowlist")
        if self.rules.blocked.find(cleaned):
            reasons.append("blocklist")
        return _Prepared(windows(cleaned) if cleaned else [], reasons)

    def _severity(self, scores: ClassScores) -> tuple[int, float, float]:
        """The severest label first, then the highest score for it. A borderline window beats one that is allowed."""
        label = self.rules.label(scores)
        band = 0.0 if label in self.rules.policy.flag else max(self.rules.into_band(scores), 0.0)
        return CLASSES.index(label), band, scores[label]

    def _decide(self, scored: list[MemberScores | None], found: list[Reason]) -> Judgement:
        if not scored:
            return _EMPTY
        averaged = [(mean(members), members) for members in scored if members]
        if len(averaged) < len(scored):
            return UNSCORABLE
        scores, members = max(averaged, key=lambda pair: self._severity(pair[0])) if scored[1:] else averaged[0]
        label = self.rules.label(scores)
        reasons: list[Reason] = found if label == "neutral" else [label, *found]
        decision: Decision = "allow"
        if label in self.rules.policy.flag or "blocklist" in reasons:
            decision = "flag"
        elif self.rules.into_band(scores) >= 0:
            decision, reasons = "review", [*reasons, "borderline"]
        elif "unsupported_language" in reasons:
            decision = self.rules.policy.unsupported_language
        return Judgement(decision, label, reasons, scores, members)
