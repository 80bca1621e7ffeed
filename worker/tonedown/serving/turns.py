"""Share one engine between requests that someone waits for and a backlog, which cannot be interrupted once begun."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

_TURN_SECONDS = 0.2
_ON_CALL_SECONDS = 30  # an API server asks more often than this, even while idle
LATER = object()


class Turns:
    """While urgent requests may come, the backlog runs a short turn at a time. Otherwise it runs whole, for less."""

    def __init__(self, run: Callable[[list[str]], Sequence[Any]]) -> None:
        self._run, self._urgent_at, self._characters_a_turn = run, -math.inf, 512.0

    def _chosen(self, texts: Sequence[str], urgency: Sequence[bool | None]) -> list[int]:
        chosen = [index for index, urgent in enumerate(urgency) if urgent is not False]
        if any(urgency):
            self._urgent_at = time.monotonic()
            return chosen
        room = self._characters_a_turn if time.monotonic() - self._urgent_at < _ON_CALL_SECONDS else math.inf
        for index, urgent in enumerate(urgency):
            if urgent is False and room > 0:
                chosen.append(index)
                room -= len(texts[index])
        return chosen

    def run(self, texts: Sequence[str], urgency: Sequence[bool | None]) -> list[Any]:
        """An answer for each text, or `LATER`. A text whose urgency is None is from a client that cannot ask again."""
        chosen, started = self._chosen(texts, urgency), time.monotonic()
        answers = dict(zip(chosen, self._run([texts[index] for index in chosen]), strict=True))
        seconds, size = time.monotonic() - started, sum(len(texts[index]) for index in chosen)
        if size >= self._characters_a_turn or seconds > _TURN_SECONDS:
            self._characters_a_turn = (self._characters_a_turn + size * _TURN_SECONDS / max(seconds, 1e-3)) / 2 + 1
        return [answers.get(index, LATER) for index in range(len(texts))]
