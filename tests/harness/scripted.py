"""Models that need no torch. They know that "idiot" is offensive and "vermin" is hate, and fail on "poison".

The words in `_HARMS` each bring a category. "ominous" is a threat of which the members see only a trace.
"topical" brings the topic `minor`.
"""

import asyncio
import math
import re
from itertools import pairwise

from tonedown.contract.categories import CATEGORIES, MINOR
from tonedown.contract.errors import TryAgain
from tonedown.contract.models import GENERATOR, READER, read_generator_request
from tonedown.formats.files import Row
from tonedown.rewrite.tags import WORD

_RUDE = ("idiot", "vermin")
_HARMS = {"menace": "threat", "despair": "self_harm", "lewd": "sexual", "bargain": "spam"}


def answer(offensive, hate, categories=None, topics=None):
    """A member's answer. Without `categories`, it is that of a member with the three classes alone."""
    scores = {"neutral": round(1 - offensive - hate, 6), "offensive": offensive, "hate": hate}
    return {"scores": scores, "categories": categories or {"hate": hate, "insult": offensive}, "topics": topics or {}}


def _member(text):
    if "poison" in text:
        return None
    offensive, hate = (0.03, 0.95) if "vermin" in text else (0.95, 0.01) if "idiot" in text else (0.01, 0.01)
    categories = dict.fromkeys(CATEGORIES, 0.0) | {"hate": hate, "insult": offensive}
    categories |= {"threat": 0.1} if "ominous" in text else {}
    categories |= {name: 0.99 for word, name in _HARMS.items() if word in text}
    return answer(offensive, hate, categories, {MINOR: 0.9 * ("topical" in text)})


def _tagger(text):
    words = [found[0] for found in WORD.finditer(text)]
    goes = [word in _RUDE or (word, after) == ("you", "idiot") for word, after in pairwise([*words, ""])]
    return [
        {"offends": 0.99 * (word in _RUDE), "edits": {"delete": 0.9} if gone else {}}
        for word, gone in zip(words, goes, strict=True)
    ]


def _generator(request, generated):
    """It deletes "you idiot", unless it is told what to write."""
    post, wanted = read_generator_request(request)
    named = {name: word in post for word, name in _HARMS.items() if name != "spam"} | {"hate": "vermin" in post}
    named["threat"] |= "ominous" in post
    named |= {"ok": False, "abuse": set(re.findall(r"\w+", post.lower())) <= {"you", "idiot"}}
    rewrites = (
        {re.sub(r"(?i)(?<!, )\byou idiot\.\s*|, (you )?idiot|idiot (?=\w)", "", post): -0.1}
        if generated is None
        else generated
    )
    likeliest = dict(sorted(rewrites.items(), key=lambda pair: -pair[1])[:wanted])
    return {"refusals": {kind: 0.99 * found for kind, found in named.items()}, "rewrites": likeliest}


def _reader(request):
    """A vector says if a post has "account" and "selling". Only "selling" with no question reads as a breach."""
    rule, _, post = request.rpartition("\n")
    if "unreadable" in post:
        return None
    if rule:
        return [5.0 if "selling" in post and "?" not in post else -30.0]
    vector = [2.0 * ("account" in post), float("selling" in post), float("account" not in post)]
    return [value / math.hypot(*vector) for value in vector]


SALES = """
[rules.sales]  # the community's own
says = "No selling of accounts"
breaks = [
    "selling account one", "selling account two", "selling account three", "selling account four", "selling an account"
]
keeps = ["my account one", "my account two", "my account three", "my account four", "is selling an account fine?"]
"""


class Scripted:
    """It also stands in for the Triton client. A text with "slow", or a model in `stalled`, waits for `hurry`."""

    def __init__(self):
        self.versions = {"member-1-one": 1, "member-2-two": 2, "tagger": 3, "similarity": 4, GENERATOR: 5, READER: 6}
        self.generated = None
        self.up, self.hurry, self.answered = True, asyncio.Event(), []
        self.stalled, self.languages = set(), {}

    async def run(self, model, texts):
        if model in self.stalled or any("slow" in text.split() for text in texts):
            await self.hurry.wait()
        self.answered += texts
        if model == GENERATOR:
            return [_generator(text, self.generated) for text in texts]
        scripted = {"tagger": _tagger, READER: _reader, "similarity": lambda _: 0.9}.get(model, _member)
        return [scripted(text.lower()) for text in texts]

    async def pick(self, priority=None):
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
