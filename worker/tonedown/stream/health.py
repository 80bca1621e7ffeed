"""What a worker knows about its own state, and the one way in which it retries."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from tonedown.contract import metrics
from tonedown.contract.errors import TryAgain

_LONGEST_BACKOFF = 3.0
_log = logging.getLogger(__name__)
_Result = TypeVar("_Result")


class Health:
    """Each activity reports its own error, so that one which works does not hide one which fails."""

    def __init__(self, stuck_seconds: float, services: Sequence[str] = ("kafka", "triton")) -> None:
        self._stuck_seconds, self._services = stuck_seconds, services
        self._beaten_at = time.monotonic()
        self._errors: dict[str, TryAgain] = {}

    def beat(self) -> None:
        self._beaten_at = time.monotonic()

    @property
    def alive(self) -> bool:
        """Say whether the worker makes progress. Waiting for a service counts, since a restart would not help."""
        return time.monotonic() - self._beaten_at < self._stuck_seconds

    @property
    def errors(self) -> list[str]:
        return sorted({str(error) for error in self._errors.values()})

    def report(self, activity: str, error: TryAgain | None) -> None:
        """Record an activity's error, or with None its recovery, and log the change."""
        before = self.errors
        if error:
            self._errors[activity] = error
        elif not self._errors.pop(activity, None):
            return
        if error and str(error) not in before:
            _log.log(
                logging.WARNING if error.service in (*self._services, "registry") else logging.INFO,
                "not ready: %s",
                error,
            )
        elif not self._errors:
            _log.info("ready")
        for service in self._services:
            metrics.SERVICE_UP.labels(service).set(all(other.service != service for other in self._errors.values()))

    async def watch(self, activity: str, check: Callable[[], Awaitable[None]]) -> None:
        """Run a check once, and report how it went."""
        try:
            await check()
        except TryAgain as error:
            self.report(activity, error)
        else:
            self.report(activity, None)

    async def retry(self, activity: str, attempt: Callable[[], Awaitable[_Result]]) -> _Result:
        """Return the attempt's result, repeating it with backoff for as long as it raises `TryAgain`."""
        backoff = 0.1
        try:
            while True:
                try:
                    return await attempt()
                except TryAgain as error:
                    self.beat()
                    self.report(activity, error)
                    metrics.RETRIES.labels(error.service).inc()
                await asyncio.sleep(backoff * random.uniform(0.5, 1))
                backoff = min(2 * backoff, _LONGEST_BACKOFF)
        finally:
            self.report(activity, None)
