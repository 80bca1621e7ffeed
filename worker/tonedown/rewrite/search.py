"""Find each sentence its civil form: propose, sift, let the critic rank, and check the best with the members."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tonedown.contract.messages import Refusal
from tonedown.contract.models import Models
from tonedown.rewrite import critic, diff, fidelity
from tonedown.rewrite.critic import Opinion
from tonedown.rewrite.gate import Gate
from tonedown.rewrite.sentences import Sentence
from tonedown.rewrite.strategy import Strategy

# By the critic's fitness, and chosen on dev posts (docs/rewrites.md).
GOOD = 0.4  # the least for a suggestion
_SURE = 0.8  # no later strategy is asked
_AS_GOOD = 0.15  # within this of the best, the smallest edit wins
_CANDIDATES = 5  # a sentence, a strategy and a round
_CHECKED = 2  # of those, by the members
_ROUNDS = 2


class Candidate(NamedTuple):
    sentence: Sentence
    opinion: Opinion
    strategy: str

    @property
    def fitness(self) -> float:
        return critic.fitness(self.opinion)


@dataclass(eq=False)
class Attempt:
    original: Sentence
    best: Candidate | None = None
    refusal: Refusal = "meaning_lost"  # why there is no `best`
    missed: bool = False  # a strategy could not be asked
    seen: set[str] = field(default_factory=set)

    @property
    def open(self) -> bool:
        return not self.best or self.best.fitness < _SURE

    def sifted(self, texts: Sequence[str], strategy: Strategy) -> list[Sentence]:
        new = [Sentence(text, self.original.language) for text in dict.fromkeys(texts) if text not in self.seen]
        sound = (one for one in new if one.text != self.original.text and fidelity.faithful(self.original, one))
        kept = [one for one in sound if not (strategy.free and fidelity.invents(self.original, one))][:_CANDIDATES]
        self.seen.update(one.text for one in kept)
        return kept

    def ranked(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """The good ones that would do better than the best so far."""
        least = self.best.fitness if self.best else GOOD
        good = [one for one in candidates if one.fitness >= least]
        top = max((one.fitness for one in good), default=0.0) - _AS_GOOD
        return sorted(good, key=lambda one: (-min(one.fitness, top), diff.size(self.original.text, one.sentence.text)))


def _draft(candidates: Sequence[Candidate]) -> Sentence | None:
    """The best of those whose only fault is that they are still rude."""
    sound = [one for one in candidates if critic.fitness({**one.opinion, critic.UNCIVIL: 0}) >= GOOD]
    return max(sound, key=lambda one: one.fitness).sentence if sound else None


async def _round(
    drafts: Mapping[Attempt, Sentence], name: str, strategy: Strategy, gate: Gate, models: Models
) -> dict[Attempt, Sentence]:
    """Returns the drafts for another."""
    sifted = {}
    for attempt, texts in zip(drafts, await strategy.propose(list(drafts.values()), models), strict=True):
        sifted[attempt], attempt.missed = attempt.sifted(texts or (), strategy), attempt.missed or texts is None
    opinions = iter(await gate.opinions([critic.question(a.original, one) for a in sifted for one in sifted[a]]))
    candidates = {attempt: [Candidate(one, next(opinions), name) for one in sifted[attempt]] for attempt in sifted}
    waiting = {attempt: attempt.ranked(found) for attempt, found in candidates.items()}
    for rank in range(_CHECKED):
        wave = {attempt: found[rank] for attempt, found in waiting.items() if rank < len(found)}
        refusals = await gate.check([(attempt.original.text, one.sentence.text) for attempt, one in wave.items()])
        for (attempt, one), refusal in zip(wave.items(), refusals, strict=True):
            if not refusal:
                attempt.best, waiting[attempt] = one, []
    following = {a: draft for a, found in candidates.items() if not a.best and (draft := _draft(found))}
    for attempt, draft in following.items():
        attempt.refusal, draft.context = "still_flagged", attempt.original.context
    return following


async def search(
    attempts: Sequence[Attempt], strategies: Mapping[str, Strategy], gate: Gate, models: Models, deadline: float
) -> None:
    for name, strategy in strategies.items():
        drafts = {attempt: attempt.original for attempt in attempts if attempt.open}
        for done in range(_ROUNDS):
            if drafts and time.monotonic() <= deadline:
                await gate.mark(list(drafts.values()) if done else [])
                drafts = await _round(drafts, name, strategy, gate, models)
    for attempt in attempts:
        attempt.refusal = "timeout" if attempt.missed or time.monotonic() > deadline else attempt.refusal
