"""The worker's side of scheduling: how texts are cut into requests, and how many of those are in flight."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence

from tonedown.contract import metrics
from tonedown.contract.models import Priority

_MOST_ROWS = 1024  # an eighth of the models' max_batch_size, so that an urgent request fits a batch beside others
# Triton merges the requests that wait, and a large call costs less for each post. So the stream may send nearly all the
# short posts that a worker has in hand. More would lengthen the queue that a deadline has to cover.
_IN_FLIGHT = {Priority.URGENT: 3, Priority.NORMAL: 8, Priority.BACKGROUND: 3}


class Scheduler:
    """Each model and priority has its own limit, so an urgent request never waits here behind a backlog."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes, self.requests = most_bytes, 0  # how many are in flight or wait to be
        self._slots = defaultdict[str, dict[Priority, asyncio.Semaphore]](
            lambda: {priority: asyncio.Semaphore(most) for priority, most in _IN_FLIGHT.items()}
        )

    def _split(self, texts: Sequence[str]) -> Iterator[list[bytes]]:
        request: list[bytes] = []
        size = 0
        for text in map(str.encode, texts):
            if request and (size + len(text) > self._most_bytes or len(request) == _MOST_ROWS):
                yield request
                request, size = [], 0
            request.append(text)
            size += len(text)
        if request:
            yield request

    async def run(
        self,
        model: str,
        priority: Priority,
        texts: Sequence[str],
        send: Callable[[list[bytes]], Awaitable[list[bytes]]],
    ) -> list[bytes]:
        """Return a row for each text. Rows that the server leaves empty, to let urgent ones ahead, are sent again."""

        async def complete(request: list[bytes]) -> list[bytes]:
            rows: dict[int, bytes] = {}
            self.requests, queued_at = self.requests + 1, time.monotonic()
            try:
                async with self._slots[model][priority]:
                    metrics.QUEUED.labels("triton").observe(time.monotonic() - queued_at)
                    while left := [index for index in range(len(request)) if not rows.get(index)]:
                        rows |= zip(left, await send([request[index] for index in left]), strict=True)
            finally:
                self.requests -= 1
            return [rows[index] for index in range(len(request))]

        return [row for rows in await asyncio.gather(*map(complete, self._split(texts))) for row in rows]
