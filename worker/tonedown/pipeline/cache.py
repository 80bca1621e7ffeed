"""Where the pipeline may remember scores and rewrites."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from tonedown.contract import metrics
from tonedown.detect.scores import Scorer, WindowScores

_Value = TypeVar("_Value")


class Cache:
    """This one remembers nothing; `RedisCache` does."""

    async def through(
        self,
        kind: str,
        version: str,
        texts: Sequence[str],
        compute: Callable[[list[str]], Awaitable[list[_Value]]],
        keep: Callable[[_Value], bool] = bool,
    ) -> list[_Value]:
        """A value for each text. Only those that `keep` accepts may be remembered."""
        return await compute(list(texts))

    async def close(self) -> None:
        pass


class CachedScorer:
    def __init__(self, scorer: Scorer, cache: Cache) -> None:
        self._scorer, self._cache = scorer, cache
        self.version, self.languages, self.multilingual = scorer.version, scorer.languages, scorer.multilingual

    async def score(self, windows: Sequence[str], language: str) -> list[WindowScores | None]:
        async def compute(missing: list[str]) -> list[WindowScores | None]:
            with metrics.STAGE.labels("members").time():
                return await self._scorer.score(missing, language)

        return await self._cache.through("score", f"{self.version}:{language}", windows, compute)
