"""Run the members on the same windows."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from tonedown.contract.digest import digest, source_digest
from tonedown.contract.models import Model, Models, member_names
from tonedown.detect.scores import MemberScores, class_scores
from tonedown.text.language import Language


class Ensemble:
    """With `cascade`, the first member answers alone wherever its neutral score reaches that figure."""

    def __init__(self, models: Models, language: Language, cascade: float | None = None) -> None:
        self._models, self._cascade = models, cascade
        self._names = member_names(models.versions)
        members = [(model, models.versions[model]) for model in self._names]
        self.version = digest(members, language.version, source_digest(Path(__file__).parent), cascade)

    async def score(self, windows: Sequence[str]) -> list[MemberScores | None]:
        first, *others = self._names
        if self._cascade is None or not others:
            return await self._run(list(self._names), windows)
        found = await self._run([first], windows)
        name = self._names[first]
        unsure = {i: scores for i, scores in enumerate(found) if scores and scores[name]["neutral"] < self._cascade}
        for index, more in zip(unsure, await self._run(others, [windows[index] for index in unsure]), strict=True):
            found[index] = more and unsure[index] | more
        return found

    async def _run(self, models: list[Model[list[float]]], windows: Sequence[str]) -> list[MemberScores | None]:
        columns = await asyncio.gather(*(self._models.run(model, windows) for model in models))
        names = [self._names[model] for model in models]
        return [
            None if None in rows else {name: class_scores(*row) for name, row in zip(names, rows, strict=True)}
            for rows in zip(*columns, strict=True)
        ]
