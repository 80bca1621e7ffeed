"""What a worker knows about its own state, and the one way in which it retries."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tonedown.contract import metrics
from tonedown.contract.errors import TryAgain

_LONGEST_BACKOFF = 3.0
_SERVICES = ("kafka", "triton")
_log = logging.getLogger(__name__)
_Result = TypeVar("_Result")


class Health:
    """Each activity reports its own trouble, so that one which works does not hide one which fails."""

    def __init__(self, stuck_seconds: float) -> None:
        self._stuck_seconds = stuck_seconds
        self._beaten_at = time.monotonic()
        self._troubles: dict[str, TryAgain] = {}

    def beat(self) -> None:
        self._beaten_at = time.monotonic()

    @property
    def alive(self) -> bool:
        """Waiting for a service is not being stuck: a restart would not help."""
        return time.monotonic() - self._beaten_at < self._stuck_seconds

    @property
    def troubles(self) -> list[str]:
        return sorted({str(trouble) for trouble in self._troubles.values()})

    def report(self, activity: str, trouble: TryAgain | None) -> None:
        before = self.troubles
        if trouble:
            self._troubles[activity] = trouble
        elif not self._troubles.pop(activity, None):
            return
        if trouble and str(trouble) not in before:
            _log.log(
                logging.WARNING if trouble.service in (*_SERVICES, "registry") else logging.INFO,
                "not ready: %s",
                trouble,
            )
        elif not self._troubles:
            _log.info("ready")
        for service in _SERVICES:
            metrics.SERVICE_UP.labels(service).set(all(t.service != service for t in self._troubles.values()))

    async def retry(self, activity: str, attempt: Callable[[], Awaitable[_Result]]) -> _Result:
        backoff = 0.1
        try:
            while True:
                try:
                    return await attempt()
                except TryAgain as trouble:
                    self.beat()
                    self.report(activity, trouble)
                    metrics.RETRIES.labels(trouble.service).inc()
                await asyncio.sleep(backoff * random.uniform(0.5, 1))
                backoff = min(2 * backoff, _LONGEST_BACKOFF)
        finally:
            self.report(activity, None)
