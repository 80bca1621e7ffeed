"""The edit loop: propose, check, and go round again with a candidate that is sound but still flagged."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tonedown.contract.messages import Refusal
from tonedown.contract.models import Models
from tonedown.rewrite import fidelity
from tonedown.rewrite.gate import Gate
from tonedown.rewrite.sentences import Sentence
from tonedown.rewrite.strategy import Strategy

_ROUNDS = 3
_CANDIDATES = 4  # a sentence, a strategy and a round


@dataclass(eq=False)
class Attempt:
    """It has succeeded once `refusal` is None."""

    original: Sentence
    refusal: Refusal | None = "meaning_lost"
    text: str = ""
    strategy: str = ""

    @property
    def open(self) -> bool:
        return self.refusal in ("meaning_lost", "still_flagged")


async def _round(
    drafts: Mapping[Attempt, Sentence], name: str, proposals: Sequence[list[str]], gate: Gate, deadline: float
) -> dict[Attempt, Sentence]:
    """Check every sentence's best candidate together, then the second best of those that failed, and so on."""
    following: dict[Attempt, Sentence] = {}
    for rank in range(_CANDIDATES):
        wave = {a: texts[rank] for a, texts in zip(drafts, proposals, strict=True) if a.open and rank < len(texts)}
        if not wave or time.monotonic() > deadline:
            break
        checked = await gate.check([(attempt.original, text) for attempt, text in wave.items()])
        for attempt, (candidate, refusal) in zip(wave, checked, strict=True):
            if refusal != "meaning_lost":
                attempt.refusal, attempt.text, attempt.strategy = refusal, candidate.text, name
            if refusal == "still_flagged":
                candidate.suspect_most()
                if candidate.offending:
                    following.setdefault(attempt, candidate)
    return {attempt: draft for attempt, draft in following.items() if attempt.open}


def _sifted(original: Sentence, texts: Sequence[str], strategy: Strategy) -> list[str]:
    return [
        text
        for text in dict.fromkeys(texts)
        if not (strategy.free and fidelity.invents(original, Sentence(text, original.language)))
    ]


async def search(
    attempts: Sequence[Attempt], strategies: Mapping[str, Strategy], gate: Gate, models: Models, deadline: float
) -> None:
    for name, strategy in strategies.items():
        drafts = {attempt: attempt.original for attempt in attempts if attempt.open}
        for _ in range(_ROUNDS):
            if drafts and time.monotonic() <= deadline:
                found = await strategy.propose(list(drafts.values()), models)
                proposals = [_sifted(a.original, texts, strategy) for a, texts in zip(drafts, found, strict=True)]
                drafts = await _round(drafts, name, proposals, gate, deadline)
    for attempt in attempts if time.monotonic() > deadline else ():
        attempt.refusal = "timeout" if attempt.open else attempt.refusal
