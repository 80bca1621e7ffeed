"""Run the members on the same windows."""

import asyncio
from collections.abc import Collection, Sequence
from pathlib import Path

from tonedown.contract.digest import digest, source_digest
from tonedown.contract.models import ENGLISH_CODE, Member, MemberAnswer, Models, member_names
from tonedown.detect.scores import WindowScores, averaged
from tonedown.text.language import Language

_Answers = dict[str, MemberAnswer]  # by the member's name
# The files that can change a score.
_SCORING = ("prepare.py", "padding.py", "terms.py", "ensemble.py", "scores.py", "detector.py")
_TRACE = 0.02  # the score of a category other than insult from which the cascade asks the other members


def sureness(answer: MemberAnswer) -> float:
    """Return how sure a member is that a text is harmless.

    The neutral score mostly measures insults. It says little of the rarer harms, and self-harm and spam count as
    neutral, so a trace of any of those makes the member unsure.
    """
    categories = answer["categories"]
    if any(score >= _TRACE for name, score in categories.items() if name != "insult"):
        return 0.0
    return min(answer["scores"]["neutral"], 1 - max(categories.values(), default=0.0))


class Ensemble:
    """The members as one scorer. With `cascade`, the first answers alone where it is that sure a text is harmless.

    `wanted` narrows the supported languages. English always is one.
    """

    def __init__(
        self, models: Models, language: Language, cascade: float | None = None, wanted: Collection[str] = ()
    ) -> None:
        self._models, self._cascade = models, cascade
        self._names = member_names(models.versions)
        self._languages_of = {model: set(models.languages.get(model, [ENGLISH_CODE])) for model in self._names}
        self._non_english = [model for model, codes in self._languages_of.items() if codes != {ENGLISH_CODE}]
        self.multilingual = bool(self._non_english)
        declared = {code for codes in self._languages_of.values() for code in codes}
        self.languages = frozenset({ENGLISH_CODE, *(declared.intersection(wanted) if wanted else declared)})
        members = [(model, models.versions[model]) for model in self._names]
        sources = source_digest(*map(Path(__file__).with_name, _SCORING))
        self.version = digest(members, language.version, sources, cascade, sorted(self.languages))

    def readers(self, language: str) -> list[Member]:
        """Return the members that declare the language, or else those that know any but English, or else all."""
        declaring = [model for model, codes in self._languages_of.items() if language in codes]
        return list({self._names[model]: model for model in declaring or self._non_english or self._names}.values())

    async def score(
        self, windows: Sequence[str], language: str = ENGLISH_CODE, rough: bool = False
    ) -> list[WindowScores | None]:
        asking = self._run(self.readers(language)[:1], windows) if rough else self.answers(windows, language)
        return [averaged(answers) if answers else None for answers in await asking]

    async def answers(self, windows: Sequence[str], language: str = ENGLISH_CODE) -> list[_Answers | None]:
        first, *others = self.readers(language)
        if self._cascade is None or not others:
            return await self._run([first, *others], windows)
        results, name = await self._run([first], windows), self._names[first]
        unsure = {i: row for i, row in enumerate(results) if row and sureness(row[name]) < self._cascade}
        for index, more in zip(unsure, await self._run(others, [windows[index] for index in unsure]), strict=True):
            results[index] = unsure[index] | more if more else None
        return results

    async def _run(self, models: list[Member], windows: Sequence[str]) -> list[_Answers | None]:
        columns = await asyncio.gather(*(self._models.run(model, windows) for model in models))
        answers = (
            {self._names[model]: answer for model, answer in zip(models, row, strict=True) if answer}
            for row in zip(*columns, strict=True)
        )
        return [by_name if len(by_name) == len(models) else None for by_name in answers]
