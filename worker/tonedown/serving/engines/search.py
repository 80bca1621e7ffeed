"""Search for one post's likeliest rewrites, with prompt-lookup decoding.

A rewrite copies most of its post, so each pass drafts the next tokens from the post and keeps as many as the model
agrees with. The first rewrite is the greedy one. Each later one leaves an earlier one where another token came closest
to being chosen, and is greedy from there on.
"""

import heapq
import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from torch import Tensor

from tonedown.serving.engines.decoder import KeyValueCache, Segment
from tonedown.serving.engines.prompt import Prompt

_RUNNERS_UP = 2  # tokens at each place, from which a later rewrite may start
_BRANCHES_AT_ONCE = 3
_BEHIND_THE_BEST = 3.0  # in log probability; a branch that falls further behind the best rewrite is dropped
_LONGER = 24  # tokens by which a rewrite may outgrow its post
_DRAFTS = (0, 3, 6, 10)  # how many tokens to draft, by how many of the latest tokens match the post
_SURE_REFUSAL = 0.99


class _Branch(NamedTuple):
    cost: float  # the negative log probability of `tokens`
    tokens: list[int]  # the rewrite so far
    slots: list[int]  # in the cache, of all that comes before `pending`
    pending: list[int]  # the tokens that have not been run yet


class Prediction(NamedTuple):
    """What a search needs of the decoder's answer at one place."""

    scores: list[float]  # the log probabilities of `tokens`
    tokens: list[int]  # the likeliest next ones
    refusals: list[float]  # the chance of each of the prompt's refusals


def predictions(log_probabilities: Tensor, prompt: Prompt) -> Iterator[Prediction]:
    """Read a whole pass back at once, since each read from a GPU waits for it."""
    scores, tokens = log_probabilities.topk(1 + _RUNNERS_UP)
    if not scores.isfinite().all():
        raise ArithmeticError("a score is not a number")
    refusals = log_probabilities[:, [*prompt.refusals.values()]].exp()
    return map(Prediction, scores.tolist(), tokens.tolist(), refusals.tolist())


def _draft(post: list[int], written: list[int]) -> list[int]:
    """Return what follows the place in the post that best matches the end of what has been written."""
    if not written:
        return post[: _DRAFTS[2]]

    def matching(end: int) -> int:
        return max(
            size for size in range(len(_DRAFTS)) if not size or post[max(end - size, 0) : end] == written[-size:]
        )

    end = max(range(1, len(post) + 1), key=lambda end: (matching(end), -abs(end - len(written))))
    return post[end : end + _DRAFTS[matching(end)]]


class Search:
    """The search for one post. Call `queue`, the decoder and `advance` in turn, until `queue` returns false."""

    def __init__(self, cache: KeyValueCache, prompt: Prompt, post: str, wanted: int, end: int) -> None:
        self.cache, self._prompt, self._post, self._wanted, self._end = cache, prompt, prompt.answer(post), wanted, end
        self.refusals: dict[str, float] = {}
        self.rewrites: list[tuple[float, list[int]]] = []  # each with its cost
        self._active = [_Branch(0.0, [], cache.opening_slots, [*prompt.question(post), prompt.arrow])]
        self._waiting: list[_Branch] = []
        self._running: list[tuple[_Branch, list[int], int]] = []  # each with its draft and its first new slot

    def _promising(self, branch: _Branch) -> bool:
        best = min((cost for cost, _ in self.rewrites), default=math.inf)
        return branch.cost <= best + _BEHIND_THE_BEST and len(branch.tokens) <= len(self._post) + _LONGER

    def _follow(self, branch: _Branch) -> None:
        if branch.tokens[-1] != self._end:
            if self._promising(branch):
                self._active.append(branch)
        elif branch.tokens[:-1] not in ([], self._post):
            self.rewrites.append((branch.cost, branch.tokens[:-1]))
        elif branch.tokens[:-1] == self._post:
            self._wanted += 1  # a copy is no rewrite, so it uses up no attempt

    def queue(self) -> bool:
        """Queue what the decoder must run next, and return whether there is any."""
        while not self._active and self._wanted > 1 and self._waiting:
            for _ in range(min(self._wanted - 1, _BRANCHES_AT_ONCE, len(self._waiting))):
                self._wanted -= 1
                self._follow(heapq.heappop(self._waiting))
        self._running = []
        for branch in self._active:
            draft = _draft(self._post, branch.tokens) if self._wanted else []
            scored = len(draft) + (1 if self.refusals else 2)  # the first pass also scores the arrow's place
            first_slot = self.cache.queue(Segment(branch.slots, branch.pending + draft, scored))
            self._running.append((branch, draft, first_slot))
        self._active = []
        return bool(self._running)

    def advance(self, predicted: Iterator[Prediction]) -> None:
        """Take this search's share of the decoder's answers."""
        refusals = None if self.refusals else next(predicted).refusals
        answers = [list(islice(predicted, 1 + len(draft))) for _, draft, _ in self._running]
        if refusals:
            self.refusals = dict(zip(self._prompt.refusals, refusals, strict=True))
            if not self._wanted or sum(refusals) - self.refusals["ok"] > _SURE_REFUSAL:
                return
        for ((cost, tokens, slots, pending), draft, first_slot), own in zip(self._running, answers, strict=True):
            for accepted, (scores, choices, _) in enumerate(own):
                seen = slots + list(range(first_slot, first_slot + len(pending) + accepted))
                best, *others = (
                    _Branch(cost - s, [*tokens, t], seen, [t]) for s, t in zip(scores, choices, strict=True)
                )
                for other in others:
                    heapq.heappush(self._waiting, other)
                cost, tokens = best.cost, best.tokens
                if draft[accepted : accepted + 1] != best.pending:
                    self._follow(best)
                    break
