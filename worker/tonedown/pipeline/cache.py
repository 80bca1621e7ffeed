"""The cache interface, and its use for scores and assessments."""

import functools
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, TypeVar

from tonedown import detect
from tonedown.behaviour.log import EventLog
from tonedown.contract import metrics
from tonedown.contract.digest import digest, source_digest
from tonedown.detect.decide import Assessment
from tonedown.detect.detector import Detector
from tonedown.detect.plain_words import FELL_BACK, PlainWords
from tonedown.detect.rules import Rules
from tonedown.detect.scores import Scorer, WindowScores

_Value = TypeVar("_Value")


class Cache:
    """The interface of a cache. This base class stores nothing; `RedisCache` does."""

    def __init__(self) -> None:
        self.events = EventLog()

    async def recall(self, kind: str, version: str, texts: Sequence[str]) -> dict[str, Any]:
        """Return the cached value of each text that has one."""
        return {}

    async def remember(self, kind: str, version: str, values: Mapping[str, Any]) -> None:
        pass

    async def through(
        self,
        kind: str,
        version: str,
        texts: Sequence[str],
        compute: Callable[[list[str]], Awaitable[list[_Value]]],
        keep: Callable[[_Value], bool] = bool,
    ) -> list[_Value]:
        """Return each text's value from the cache or `compute`. Only those that `keep` accepts may be stored."""
        return await compute(list(texts))

    async def close(self) -> None:
        pass


class CachedScorer:
    def __init__(self, scorer: Scorer, cache: Cache) -> None:
        self._scorer, self._cache = scorer, cache
        self.version, self.languages, self.multilingual = scorer.version, scorer.languages, scorer.multilingual
        self.computed: set[tuple[object, ...]] = set()  # the scores that it did not find in the cache

    async def score(self, windows: Sequence[str], language: str, rough: bool = False) -> list[WindowScores | None]:
        async def compute(missing: list[str]) -> list[WindowScores | None]:
            with metrics.STAGE.labels("members").time():
                scores = await self._scorer.score(missing, language, rough)
            self.computed.update(tuple(window["scores"].values()) for window in scores if window)
            return scores

        return await self._cache.through("score", f"{self.version}:{language}{':rough' * rough}", windows, compute)


def model_version(scorer: Scorer, reader: PlainWords | None) -> str:
    """Return a hash of all the models behind a verdict."""
    return digest(scorer.version, reader.version) if reader else scorer.version


@functools.cache
def _assessment_version(scorer: str, policy: str, max_windows: int) -> str:
    """Return the version of a cached assessment, which also follows the code that decides."""
    return digest(scorer, policy, max_windows, source_digest(*detect.__path__))


async def judged(
    texts: Sequence[str], scorer: Scorer, rules: Rules, max_windows: int, cache: Cache, reader: PlainWords | None
) -> list[Assessment]:
    """Return each text's assessment, and cache it if its scores were already cached.

    So a post that comes a third time is not even cleaned, while most come once and take up only their scores' room.
    """
    version = _assessment_version(model_version(scorer, reader), rules.version, max_windows)
    cached = CachedScorer(scorer, cache)
    assessments = {text: Assessment(*kept) for text, kept in (await cache.recall("post", version, texts)).items()}
    metrics.CACHE.labels("score", "hit").inc(len(assessments))
    if misses := [text for text in texts if text not in assessments]:
        new = dict(zip(misses, await Detector(cached, rules, max_windows, reader).judge(misses), strict=True))
        repeats = {t: tuple(a) for t, a in new.items() if a.scores and tuple(a.scores.values()) not in cached.computed}
        await cache.remember("post", version, {t: a for t, a in repeats.items() if FELL_BACK not in new[t].signals})
        assessments |= new
    return [assessments[text] for text in texts]
