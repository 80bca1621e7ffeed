"""Triton's side of scheduling: share one engine, which cannot be interrupted, between requests of three priorities.

Triton merges all that is queued into one batch. An urgent request would wait for a whole running batch, and then be
merged with the backlog, so lower priorities run here in short time slices.
"""

import math
import time
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from tonedown.contract.models import Priority

_Answer = TypeVar("_Answer")
_SLICE_SECONDS = 0.075
EXPECTED_SECONDS = 30  # for this long after a request, more of its priority are expected
_STARVED_SECONDS = 2  # after this long, long posts get a time slice even beside short ones


class Scheduler(Generic[_Answer]):
    """A priority runs in time slices while higher ones are expected. Otherwise it runs whole, which costs less."""

    def __init__(self, run: Callable[[list[str]], Sequence[_Answer]]) -> None:
        self._run, self._slice_characters, self._background_at = run, 512.0, -math.inf
        self._seen_at = dict.fromkeys(Priority, -math.inf)

    def _admitted(self, texts: Sequence[str], priorities: Sequence[Priority]) -> list[int]:
        """Return the indices of the texts to run now."""
        now = time.monotonic()
        self._seen_at |= dict.fromkeys(priorities, now)
        highest = max(priority for priority, seen in self._seen_at.items() if now - seen < EXPECTED_SECONDS)
        room = {priority: self._slice_characters for priority in Priority if priority < highest}
        deferred = {Priority.BACKGROUND, Priority.NORMAL} if Priority.URGENT in priorities else set()
        if Priority.NORMAL in priorities and now - self._background_at < _STARVED_SECONDS:
            deferred.add(Priority.BACKGROUND)
        admitted = []
        for index, priority in enumerate(priorities):
            if priority in deferred:
                continue
            admitted.append(index)
            if priority in room:
                room[priority] -= len(texts[index])
                if room[priority] < len(texts[index]):
                    deferred.add(priority)
        return admitted

    def run(self, texts: Sequence[str], priorities: Sequence[Priority]) -> dict[int, _Answer]:
        """Run the texts that are admitted now, and return their answers by index. Clients ask again for the rest."""
        admitted, started = self._admitted(texts, priorities), time.monotonic()
        answers = dict(zip(admitted, self._run([texts[index] for index in admitted]), strict=True))
        seconds, size = time.monotonic() - started, sum(len(texts[index]) for index in admitted)
        if any(priorities[index] == Priority.BACKGROUND for index in admitted):
            self._background_at = time.monotonic()
        if 2 * size >= self._slice_characters or seconds > _SLICE_SECONDS:
            self._slice_characters = (self._slice_characters + size * _SLICE_SECONDS / max(seconds, 1e-3)) / 2 + 1
        return answers
