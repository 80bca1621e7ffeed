"""Fit the critic: on judged candidates, on the good pairs and spoilt copies of them, and on posts as they stand."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from tonedown.english import ENGLISH
from tonedown.rewrite import critic, diff
from tonedown.rewrite.critic import ABUSE, BROKEN, FAULTS, HARMS, UNCIVIL, UNFAITHFUL
from tonedown.rewrite.masked import Masked
from tonedown.rewrite.sentences import Sentence
from tonedown.serving.members import HEAD, outputs_of
from tonedown_lab.corpora import model_made, pairs
from tonedown_lab.corpora.example import Example
from tonedown_lab.corpora.pairs import Pair
from tonedown_lab.training import targets
from tonedown_lab.training.fit import Asked, fit_answers
from tonedown_lab.training.loop import Recipe

_Item = TypeVar("_Item")
MARKS = {"C": UNCIVIL, "M": UNFAITHFUL, "F": BROKEN}
# An epoch holds every judgement, and this many of each of the others.
_GOOD, _SPOILT, _RUDE, _CIVIL, _BEYOND, _WRITTEN = 1_500, 600, 1_300, 1_300, 1_200, 1_000
_HARMLESS: dict[str, float] = dict.fromkeys((*HARMS, ABUSE), 0.0)
# It starts as the heavy member, and each output as the head of that member's which is most like it.
_LIKE = {UNCIVIL: f"{HEAD}insult", ABUSE: f"{HEAD}insult"} | {name: HEAD + name for name in HARMS}


def _asked(text: str, answers: Mapping[str, float]) -> Asked:
    return text, [answers.get(name, math.nan) for name in critic.OUTPUTS]


def _alone(text: str, answers: Mapping[str, float]) -> Asked:
    return _asked(Masked(Sentence(text, ENGLISH)).text, answers)


def _change(old: Sentence, new: str, answers: Mapping[str, float]) -> Asked:
    return _asked(critic.question(old, Sentence(new, ENGLISH)), answers)


def _judgement(judged: model_made.Judged) -> Asked:
    if not judged.candidate:
        return _alone(judged.sentence, {ABUSE: float(judged.faults == "+")})
    answers = {fault: float(mark in judged.faults) for mark, fault in MARKS.items()}
    return _change(Sentence(judged.sentence, ENGLISH), judged.candidate, answers)


def _spoilt(pair: Pair, other: Pair, rng: random.Random) -> Asked:
    """With another sentence's answer, or its new words; or with harmless words lost. Real candidates seldom err so."""
    way, edits, words = rng.random(), diff.edits_between(pair.old.text, pair.new), pair.new.split()
    if way < 0.35 or len(words) < 8:
        return _change(pair.old, other.new if way < 0.25 else f"{pair.new} {other.new}", {UNFAITHFUL: 1.0})
    borrowed = max((edit["replacement"] for edit in diff.edits_between(other.old.text, other.new)), key=len)
    if way < 0.7 and len(borrowed.split()) > 2:
        edits[0]["replacement"] = borrowed
        return _change(pair.old, diff.apply(pair.old.text, edits), {UNFAITHFUL: 0.9})
    start = rng.randrange(1, len(words) - 4)
    return _change(pair.old, " ".join(words[:start] + words[start + rng.randint(4, 7) :]), {UNFAITHFUL: 0.9})


def _written(posts: Sequence[Example], rng: random.Random) -> Iterator[Asked]:
    """Harms and their harmless twins, which the organic posts have few of. An oath falls on both sides alike."""
    oaths = [word for word, score in ENGLISH.lexicon.scores.items() if score > 0.9]
    for post in posts:
        answers: dict[str, float] = {name: post.categories[name] for name in HARMS}
        if rng.random() < 0.3:
            yield _alone(
                f"{post.text.rstrip('.!')}, {rng.choice(oaths)}",
                {n: v for n, v in answers.items() if v or n == "threat"},
            )
        else:
            yield _alone(post.text, answers | ({UNCIVIL: 0.0, ABUSE: 0.0} if post.harmless else {}))


class _Material:
    def __init__(self, data: Path) -> None:
        posts = pairs.posts(data)
        answers = [answer for answer in model_made.answers(posts) if answer.split == "train"]
        self._judged = [_judgement(one) for one in model_made.judged(posts) if one.split == "train"]
        self._pairs = [pair for answer in answers if answer.edits for pair in pairs.by_sentence(answer)]
        self._changed = [pair for pair in self._pairs if pair.new not in ("", pair.old.text)]
        self._civil = [pair.new for pair in self._pairs if pair.new] + [a.text for a in answers if a.kind == "ok"]
        self._beyond = [_alone(pair.old.text, {UNCIVIL: 1.0, ABUSE: 1.0}) for pair in self._pairs if not pair.new]
        for answer in (answer for answer in answers if answer.kind not in ("rewrite", "ok")):
            others = _HARMLESS if answer.kind == ABUSE else {}
            self._beyond.append(_alone(answer.text, {**others, UNCIVIL: 1.0, answer.kind: 1.0}))
        self._whole = [answer.text for answer in answers if answer.edits]
        self._written = [post for post in model_made.written() if post.split == "train" and len(post.text) < 160]

    def epoch(self, rng: random.Random) -> list[Asked]:
        def some(pool: Sequence[_Item], count: int) -> list[_Item]:
            return rng.sample(pool, min(count, len(pool)))

        rude = {**_HARMLESS, UNCIVIL: 1.0}
        drawn = [
            *self._judged,
            *(_change(old, new, dict.fromkeys(FAULTS, 0.0)) for old, new in some(self._changed, _GOOD)),
            *(_spoilt(pair, rng.choice(self._changed), rng) for pair in some(self._changed, _SPOILT)),
            *(_alone(pair.old.text, rude) for pair in some(self._changed, _RUDE)),
            *(_alone(text, rude) for text in some(self._whole, _RUDE // 4)),
            *(_alone(text, {**_HARMLESS, UNCIVIL: 0.0}) for text in some(self._civil, _CIVIL)),
            *some(self._beyond, _BEYOND),
            *_written(some(self._written, _WRITTEN), rng),
        ]
        return some(drawn, len(drawn))


def fit_critic(recipe: Recipe, data: Path, epochs: float, folder: Path) -> None:
    outputs, known = list(critic.OUTPUTS), outputs_of(recipe.start) if recipe.start else []
    inherited = [name if name in known else _LIKE.get(name, name) for name in outputs]
    fit_answers(recipe, _Material(data).epoch, epochs, folder, outputs, targets.known_losses, inherited)
