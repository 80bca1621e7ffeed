"""Let concurrent requests share a call. A lone one waits for nothing."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from tonedown.contract import metrics

_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")
CALLS = 2  # one runs while the next is on its way
_CALL_SECONDS = 2.0  # a longer one holds up those behind it, and at worst runs into its deadline
# The clients that a shared call has answered send their next requests one soon after another.
_PAUSE_SECONDS, _MOST_LINGER_SECONDS = 0.005, 0.03
_LINGER_SHARE = 0.25  # of the latest call's time, since calls that are quick gain little by being larger
_MOST_WAITING = 2_048  # items


class Overloaded(Exception):
    """The server has no room for a request now."""


class _Waiting(NamedTuple, Generic[_Item, _Answer]):
    items: Sequence[_Item]
    size: int
    answers: asyncio.Future[Sequence[_Answer]]
    expiry: asyncio.TimerHandle
    since: float


class MicroBatcher(Generic[_Item, _Answer]):
    """Requests that queue while the calls are busy share the next one, up to `most_size`, or less if calls are slow."""

    def __init__(
        self,
        call: Callable[[list[_Item]], Awaitable[Sequence[_Answer]]],
        most_size: int,
        most_wait: float,
        calls: int = CALLS,
    ) -> None:
        self._call, self._most_size, self._most_wait = call, most_size, most_wait
        self._calls, self._size = calls, most_size / 8
        self._queue: deque[_Waiting[_Item, _Answer]] = deque()
        self._running: set[asyncio.Task[None]] = set()
        self._latest_was_shared, self._lingering, self._latest_seconds = False, False, 0.0

    async def submit(self, items: Sequence[_Item], size: int) -> Sequence[_Answer]:
        """Return an answer for each item. Raises `Overloaded` if the queue is full, or if it waits there too long."""
        self._queue = deque(waiting for waiting in self._queue if not waiting.answers.done())
        if sum(len(waiting.items) for waiting in self._queue) >= _MOST_WAITING:
            raise Overloaded
        loop = asyncio.get_running_loop()
        answers: asyncio.Future[Sequence[_Answer]] = loop.create_future()

        def expire() -> None:
            if not answers.done():
                answers.set_exception(Overloaded())

        self._queue.append(_Waiting(items, size, answers, loop.call_later(self._most_wait, expire), time.monotonic()))
        self._schedule()
        return await answers

    def _schedule(self) -> None:
        """Dispatch now or, while requests are coming thick enough to share calls, once others have had time to join."""
        if not self._latest_was_shared:
            self._dispatch()
        elif not self._lingering:
            self._lingering = True
            self._linger(time.monotonic() + min(_LINGER_SHARE * self._latest_seconds, _MOST_LINGER_SECONDS))

    def _linger(self, deadline: float, queued_before: int = -1) -> None:
        """Dispatch after the first pause in which no request has come, or at the deadline."""
        if len(self._queue) > queued_before and time.monotonic() < deadline:
            asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._linger, deadline, len(self._queue))
        else:
            self._dispatch()

    def _dispatch(self) -> None:
        self._lingering = False
        while self._queue and len(self._running) < self._calls:
            batch, size = list[_Waiting[_Item, _Answer]](), 0
            while self._queue and (not batch or size + self._queue[0].size <= self._size):
                waiting = self._queue.popleft()
                waiting.expiry.cancel()
                if not waiting.answers.done():
                    metrics.QUEUED.labels("http").observe(time.monotonic() - waiting.since)
                    batch.append(waiting)
                    size += waiting.size
            if batch:
                self._latest_was_shared = len(batch) > 1
                self._launch(batch)

    def _launch(self, batch: list[_Waiting[_Item, _Answer]]) -> None:
        """Start a call, which is cancelled as soon as none of its requests waits for it."""

        def cancel_if_abandoned(_: object) -> None:
            if all(waiting.answers.done() for waiting in batch):
                task.cancel()

        self._running.add(task := asyncio.create_task(self._run(batch)))
        task.add_done_callback(self._on_call_done)
        for waiting in batch:
            waiting.answers.add_done_callback(cancel_if_abandoned)

    def _on_call_done(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        self._schedule()

    async def _run(self, batch: list[_Waiting[_Item, _Answer]]) -> None:
        started, size = time.monotonic(), sum(waiting.size for waiting in batch)
        try:
            results = iter(await self._call([item for waiting in batch for item in waiting.items]))
        except Exception as error:
            for waiting in batch:
                if not waiting.answers.done():
                    waiting.answers.set_exception(error)
            return
        self._latest_seconds = seconds = time.monotonic() - started
        if seconds > _CALL_SECONDS:
            self._size = (self._size + min(size * _CALL_SECONDS / seconds, self._size)) / 2
        elif size > self._size / 2:
            self._size = min(1.5 * self._size, self._most_size)
        for waiting in batch:
            answers = [next(results) for _ in waiting.items]
            if not waiting.answers.done():
                waiting.answers.set_result(answers)
