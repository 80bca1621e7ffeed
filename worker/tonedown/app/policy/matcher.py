"""Match texts against a policy's terms, patterns and rules in plain words, without the members."""

import sys
from collections.abc import Sequence

from tonedown.adapters.triton.pool import Triton
from tonedown.config.settings import Settings
from tonedown.contract.errors import TryAgain
from tonedown.contract.models import ENGLISH_CODE, Models
from tonedown.detect.decide import Assessment
from tonedown.detect.detector import Detector
from tonedown.detect.plain_words import PlainWords
from tonedown.detect.rules import Rules
from tonedown.detect.scores import WindowScores, averaged
from tonedown.english import ENGLISH


class NoMembers:
    """A scorer to which every text is neutral."""

    version, languages, multilingual = "", (ENGLISH_CODE,), True

    async def score(self, windows: Sequence[str], language: str, rough: bool = False) -> list[WindowScores | None]:
        neutral = averaged({"none": {"scores": {"neutral": 1, "offensive": 0, "hate": 0}, "categories": {}}})
        return [neutral] * len(windows)


class Matcher:
    """The reader is opened when a rule first needs it: on Triton if that answers, and otherwise in this process."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._triton = settings, Triton(settings, members_only=True)
        self._reader: PlainWords | None = None

    async def _models(self) -> Models:
        try:
            return await self._triton.pick()
        except TryAgain:
            print("Triton does not answer, so the reader runs in this process", file=sys.stderr)
        from tonedown.serving.offline import Offline

        return Offline(self._settings, rewrites=False, reader=True).models

    async def reader(self) -> PlainWords:
        self._reader = self._reader or PlainWords(await self._models(), ENGLISH, self._settings)
        return self._reader

    async def assess(self, texts: Sequence[str], rules: Rules) -> list[Assessment]:
        reader = await self.reader() if texts and rules.policy.plain_rules else None
        return await Detector(NoMembers(), rules, reader=reader).judge(texts)

    async def aclose(self) -> None:
        await self._triton.close()
