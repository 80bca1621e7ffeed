"""The dataset ensemble: what one epoch holds."""

import random
import re
from dataclasses import replace
from pathlib import Path

from tonedown.english import ENGLISH
from tonedown_lab.corpora import loaders, patterns
from tonedown_lab.corpora.disguises import DISGUISES, TYPOS, disguise
from tonedown_lab.corpora.duplicates import without_duplicates
from tonedown_lab.corpora.example import ABUSIVE, NEUTRAL, NOT_HATE, OFFENSIVE, Example

# Examples an epoch. Each epoch draws anew, so a longer run sees more of the large corpora.
QUOTAS = {
    "dynahate": 24_000,
    "measuring_hate_speech": 7_000,
    "hatemoji_build": 1_500,
    "hatexplain": 2_000,
    "davidson": 1_500,
    "paradetox": 6_000,
    "toxic_spans": 2_000,
    "goemotions": 4_500,
}
_SHORT = 90  # characters
_LONG_SHARE = 0.015
_HARSH = re.compile(r"\b(kill|die|rape|murder|shoot|hang|stab|punch|ugly|fat\b|shut up|nig|\w*\*)")
_RECLAIMED = re.compile(r"nig+(a|ah|uh)[sz]?|niccas?|nig")
_LEFT_BY_CLEANING = [*TYPOS, *(DISGUISES[name] for name in ("leetspeak", "spaced", "link", "mention", "emoji"))]


def load_all(data: Path) -> list[Example]:
    """Every corpus with repeats removed. HateCheck is read only so that its cases leave the training splits."""
    return without_duplicates(example for name in loaders.LOADERS for example in loaders.load(name, data))


def sharpen(example: Example) -> Example:
    """Narrow or widen a corpus's label by what the text holds."""
    text = ENGLISH.clean(example.text).lower()
    rude = ENGLISH.lexicon.scores.keys() & re.findall(r"[a-z]+", text)
    if example.classes == NOT_HATE and not rude and not _HARSH.search(text):
        # Otherwise nothing would teach that a harmless mention of a group is not offensive either.
        return replace(example, classes=NEUTRAL)
    if example.corpus == "davidson" and example.classes == OFFENSIVE and all(map(_RECLAIMED.fullmatch, rude)):
        # Davidson marks African American English as offensive too often: trust it only for other rude words.
        return replace(example, classes=NOT_HATE)
    return example


def _long_post(harmless: list[Example], abusive: list[Example], rng: random.Random) -> Example:
    """A window's worth of harmless text, two times in five with one abusive sentence somewhere in it."""
    needle = [rng.choice(abusive)] if rng.random() < 0.4 else []
    parts, size = list(needle), rng.randint(170, 300)
    while sum(len(part.text) for part in parts) < size:
        parts.append(rng.choice(harmless))
    rng.shuffle(parts)
    return Example(" ".join(part.text for part in parts), needle[0].classes if needle else NEUTRAL, "train", "long")


def augment(example: Example, rng: random.Random) -> Example:
    text = patterns.with_names(example.text, rng)
    if rng.random() < 0.10:
        text = disguise(text, rng.choice(_LEFT_BY_CLEANING), rng, most=1)
    return replace(example, text=text)


def _sample(pool: list[Example], count: int, rng: random.Random) -> list[Example]:
    """Draw without replacement, favouring short texts: each teaches about as much as a long one, for less."""
    return sorted(pool, key=lambda example: rng.expovariate(min(1, _SHORT / (len(example.text) + 1)) ** 3))[:count]


def epoch(train: list[Example], rng: random.Random) -> list[Example]:
    drawn: list[Example] = []
    for name, quota in QUOTAS.items():
        pool = [example for example in train if example.corpus == name]
        drawn += map(sharpen, _sample(pool, quota, rng))
    drawn += patterns.examples([example for example in drawn if example.corpus == "dynahate"], rng)
    short = [example for example in drawn if len(example.text) < 110]
    harmless = [e for e in short if e.classes == NEUTRAL and e.corpus in ("goemotions", "toxic_spans", "paradetox")]
    abusive = [example for example in short if example.classes <= ABUSIVE]
    drawn += [_long_post(harmless, abusive, rng) for _ in range(int(_LONG_SHARE * len(drawn)))]
    return [augment(example, rng) for example in drawn]
