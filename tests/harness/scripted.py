"""Models that need no torch. They know that "idiot" is offensive and "vermin" is hate, and fail on "poison".

The words in `_HARMS` each bring a category, and "ominous" a trace of a threat.
"""

import asyncio
import re
from itertools import pairwise

from tonedown.contract.categories import CATEGORIES
from tonedown.contract.errors import TryAgain
from tonedown.formats.files import Row
from tonedown.rewrite.critic import OUTPUTS
from tonedown.rewrite.tags import WORD

_RUDE = ("idiot", "vermin")
_HARMS = {"menace": "threat", "despair": "self_harm", "lewd": "sexual", "bargain": "spam"}


def _member(text):
    if "poison" in text:
        return None
    if "ominous" in text:
        return [0.98, 0.01, 0.01, dict.fromkeys(CATEGORIES, 0.0) | {"threat": 0.05}]
    if named := [name for word, name in _HARMS.items() if word in text]:
        _, offensive, hate = classes = _member(re.sub("|".join(_HARMS), "", text))
        return [
            *classes,
            dict.fromkeys(CATEGORIES, 0.0) | {"hate": hate, "insult": offensive} | dict.fromkeys(named, 0.99),
        ]
    return [0.02, 0.03, 0.95] if "vermin" in text else [0.04, 0.95, 0.01] if "idiot" in text else [0.98, 0.01, 0.01]


def _tagger(text):
    words = [*(found[0] for found in WORD.finditer(text)), ""]
    goes = [word in _RUDE or (word, after) == ("you", "idiot") for word, after in pairwise([*words, ""])]
    return [
        [0.99 * (word in _RUDE), 0.0, {"delete": 0.9} if gone else {}] for word, gone in zip(words, goes, strict=True)
    ]


def _critic(question):
    text = question.partition(" · ")[0]
    found = dict.fromkeys(OUTPUTS, 0.0) | {"uncivil": float(any(word in text for word in _RUDE))}
    bare = set(re.findall(r"\w+", text)) <= {"you", "idiot"}
    return found | {"hate": float("vermin" in text), "abuse": float(bare), "broken": float("garbled" in text)}


class Scripted:
    """It also stands in for the Triton client. A text with "slow", or a model in `stalled`, waits for `hurry`."""

    def __init__(self):
        self.versions = {"member-1-one": 1, "member-2-two": 2, "tagger": 3, "similarity": 4, "generator": 5}
        self.versions["critic"], self.generated = 6, []
        self.up, self.hurry, self.answered = True, asyncio.Event(), []
        self.stalled, self.languages = set(), {}

    async def run(self, model, texts):
        if model in self.stalled or any("slow" in text.split() for text in texts):
            await self.hurry.wait()
        self.answered += texts
        answer = {"tagger": _tagger, "similarity": lambda _: 0.9, "critic": _critic}.get(model, _member)
        return [self.generated if model == "generator" else answer(text.lower()) for text in texts]

    async def pick(self, background=False):
        if not self.up:
            raise TryAgain("triton", "Triton is away")
        return self

    refresh = pick

    async def close(self):
        pass


async def moderated(pipeline, value, models=None):
    """The verdict and the rewrite for one record's value."""
    models = models or Scripted()
    (result,) = await pipeline.verdicts([Row(1, 0, value)], models)
    return result.verdict, (await pipeline.rewrites([result.flagged], models))[0]
