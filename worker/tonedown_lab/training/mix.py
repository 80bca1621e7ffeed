"""The members' training data: which labels are believed, and what one epoch holds."""

import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from tonedown.contract.categories import CATEGORIES
from tonedown_lab.corpora import loaders, model_made, multilingual, patterns
from tonedown_lab.corpora.duplicates import without_duplicates
from tonedown_lab.corpora.example import ABUSE, ANY, DOUBTFUL, Example, classes_of, key_of
from tonedown_lab.training.augment import LONG, augment, is_read_as_foreign, long_posts

CORPORA = list(loaders.TRAINABLE)
# An epoch holds every model-labelled and model-written post, and draws this many more with their corpus's labels.
QUOTAS = {
    "dynahate": 28_000,
    "measuring_hate_speech": 7_000,
    "hatemoji_build": 400,
    "hatexplain": 1_400,
    "paradetox": 1_600,
    "jigsaw": 7_000,
    "cad": 1_200,
    "gab_hate": 3_000,
    "edos": 3_000,
    "toxic_spans_types": 300,
    "sbic_dev": 300,
    "sms_spam": 200,
    "youtube_spam": 300,
    "gahd": 3_500,
    "germeval2018": 2_000,
    "cold": 5_000,
    "mpold": 500,
    "uli": 1_200,
    "poleval": 600,
    "korean_curse": 1_000,
}
_QUOTAS_NON_ENGLISH = dict.fromkeys(["paradetox", "jigsaw", "cad", "hatexplain", "gab_hate", "edos"], 400) | {
    "dynahate": 10_000,
    "measuring_hate_speech": 1_000,
}
_FAR = ("ar", "hi", "id", "ja", "ko", "ru", "tr")  # English carries over least to these
_ENGLISH_KEPT = 0.06
_FROM_PATTERNS = 1_200
# Answers that mean something else than the guide does. Jigsaw calls "idiot" obscene. Where a corpus asked for the
# kind of an abusive post, a kind that got no vote is often there all the same.
_DISBELIEVED = {
    "jigsaw": {("profanity", 1)},
    "toxic_spans_types": {("profanity", 0), ("profanity", 1), ("insult", 0)},
    "cad": {("insult", 0)},
}
_PEOPLES_SHARE = 0.3  # of a label, where the corpus and the model both gave one
_PEOPLES_SHARE_OF_HATE = 0.5  # where they saw hate, since the model misses much that is implied
_SHORT = 90  # characters
_TOKENS_PER_LETTER = {"zh": 3, "ja": 2, "ko": 2}  # against other languages
_LONGEST = 450  # the end of a longer post would be cut off, and its label may lie there
_LONG_SHARE = 0.05
_RARE = ("threat", "sexual", "self_harm", "scam", "personal_info")
_FOUND_NOWHERE_ELSE = ("groups", "names", "scams", "self-harm", "slang", "whereabouts")  # files of written posts
# Other corpora are worth 1.
_PRIZED = dict.fromkeys(
    """dynahate measuring_hate_speech gab_hate edos goemotions twitter_conversations jigsaw
    gahd germeval2018 cold uli tupy korean_curse gold_standard_es""".split(),
    2,
)


def load_all(data: Path) -> list[Example]:
    """Load every corpus and remove repeats. HateCheck is read only so that its cases leave the training splits."""
    public = (example for name in loaders.at_hand(CORPORA, data) for example in loaders.load(name, data))
    written = (example for code in ("en", *multilingual.LANGUAGES) for example in model_made.written(code))
    return without_duplicates([*model_made.cases(), *written, *sorted(public, key=_unlabelled)])


def _unlabelled(example: Example) -> bool:
    return not model_made.is_labelled(example)


def believed(example: Example) -> Example:
    """Return the example with the labels to train on."""
    doubts = _DISBELIEVED.get(example.corpus, set())
    people = {name: value for name, value in example.categories.items() if (name, value) not in doubts}
    if not (given := model_made.labels().get(key := key_of(example.text))):
        return replace(example, categories=people)
    # People saw harm that the model missed, or the thread; and they were asked about hate in every corpus of hate.
    people = {name: value for name, value in example.known.items() if name == "hate" or people.get(name)}
    unexplained = not any(people.get(name) or (given[name] and name != "insult") for name in ABUSE)
    if "neutral" not in example.classes and unexplained:
        people["insult"] = 1.0  # people called it abusive, and named no kind
    shares = dict.fromkeys(given, _PEOPLES_SHARE) | ({"hate": _PEOPLES_SHARE_OF_HATE} if people.get("hate") else {})
    mixed = {name: value + shares[name] * (people.get(name, value) - value) for name, value in given.items()}
    return replace(example, classes=classes_of(mixed), categories=mixed, topics=model_made.topics().get(key, {}))


def _cheapness(example: Example) -> float:
    return min(1, _SHORT / (len(example.text) * _TOKENS_PER_LETTER.get(example.language, 1) + 1))


def _sample(pool: list[Example], count: int, rng: random.Random) -> list[Example]:
    """Draw without replacement, as many with some harm as without.

    Short texts are favoured: each teaches about as much as a long one, for less.
    """
    ordered = sorted(pool, key=lambda example: rng.expovariate(_cheapness(example) ** 3))
    sides: dict[bool, list[Example]] = {True: [], False: []}
    for example in ordered:
        sides["neutral" not in example.classes or any(example.categories.values())].append(example)
    return [example for side in sides.values() for example in side[: count // 2]]


def _is_rare(example: Example) -> bool:
    if example.function in _FOUND_NOWHERE_ELSE:
        return True
    return any(example.topics.values()) or any(example.categories.get(name, 0) > DOUBTFUL for name in _RARE)


def _worth(example: Example) -> float:
    """Return what the example teaches for what it costs."""
    if example.corpus == LONG:
        return 3  # dear, but without these a harmful sentence can hide among harmless ones
    usual = 2 if example.corpus == model_made.WRITTEN else _PRIZED.get(example.corpus, 1)
    return (6 if _is_rare(example) else usual) * _cheapness(example)


def _is_for_other_languages(example: Example, rng: random.Random) -> bool:
    """Return whether the other languages' member learns from it: it does from all that it will be given to read."""
    return (
        example.language != "en" or is_read_as_foreign(example.text) or rng.random() < _ENGLISH_KEPT * _worth(example)
    )


def epoch(train: list[Example], rng: random.Random, non_english: bool = False) -> list[Example]:
    """Return an epoch in a random order that favours the examples worth most, for a stage that takes only a part of it.

    Rare harms and topics come twice, and so do the written posts in the languages furthest from English. For a member
    that reads no English, `non_english` leaves out most of the labelled English.
    """
    drawn: list[Example] = []
    pools = defaultdict(list)
    for example in (believed(example) for example in train if len(example.text) <= _LONGEST):
        if len(example.categories) == len(CATEGORIES):
            drawn.append(example)
        elif example.categories or example.classes != ANY:
            pools[example.corpus].append(example)
    drawn = [e for e in drawn if not non_english or _is_for_other_languages(e, rng)]
    labelled = list(drawn)
    drawn += [e for e in labelled if _is_rare(e) and (e.language == "en") != non_english]
    drawn += [e for e in labelled if e.corpus == model_made.WRITTEN and e.language in _FAR]
    for name, quota in (QUOTAS | _QUOTAS_NON_ENGLISH if non_english else QUOTAS).items():
        drawn += _sample(pools[name], quota, rng)
    filled = list(patterns.examples(pools["dynahate"], rng))
    drawn += rng.sample(filled, _FROM_PATTERNS)
    drawn += long_posts(labelled, int(_LONG_SHARE * len(drawn)), rng)
    return [augment(example, rng) for example in sorted(drawn, key=lambda example: rng.expovariate(_worth(example)))]


def for_calibration(pool: list[Example]) -> list[Example]:
    """Return the dev posts that are labelled for every category. Real and written ones weigh alike, as two corpora."""
    dev = (believed(example) for example in pool if example.split == "dev")
    full = (example for example in dev if len(example.categories) == len(CATEGORIES))
    return [e if e.corpus == model_made.WRITTEN else replace(e, corpus="organic") for e in full]
