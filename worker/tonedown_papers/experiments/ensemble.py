"""Tables 3, 5, 6 and 8: the members and their ensemble, before and after fine-tuning."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tonedown.evaluation.scoring import Tables
from tonedown.serving import members
from tonedown.training import corpora
from tonedown.training.papers import binary, finetune
from tonedown.training.papers.binary import Row
from tonedown.training.papers.study import Study


@dataclass(frozen=True)
class Size:
    train: int | None
    test: int | None
    tuning: finetune.Tuning
    annotations: bool
    tweets_epochs: int = 5
    epochs: tuple[int, ...] = (3, 5, 7)


SCALED = Size(1_000, 1_000, finetune.QUICK, annotations=False)
FULL = Size(None, None, finetune.PAPER, annotations=True)

_Scores = Mapping[str, Mapping[int, list[float]]]  # by member, then by epoch


def _systems(scores: _Scores) -> dict[str, list[float]]:
    before = {name: own[0] for name, own in scores.items()}
    after = {name: own[max(own)] for name, own in scores.items()}
    return {
        **{f"{name}, before": own for name, own in before.items()},
        "ensemble, before": finetune.averaged([*before.values()]),
        **{f"{name}, fine-tuned": own for name, own in after.items() if max(scores[name])},
        "ensemble, fine-tuned": finetune.averaged([*after.values()]),
    }


def _table(scores: _Scores, test: Sequence[Row], seen: set[str]) -> list[dict[str, object]]:
    new = [index for index, row in enumerate(test) if row.text not in seen]
    return [
        {
            "model": name,
            "rows": len(test),
            **binary.measures(test, own),
            "new rows": len(new),
            "macro F1, new rows": binary.measures([test[i] for i in new], [own[i] for i in new])["macro F1"],
        }
        for name, own in _systems(scores).items()
    ]


def _shipped_training(study: Study) -> set[str]:
    """The texts of hatetweets that the shipped members may have been trained on."""
    tweets = binary.parts(study, annotations=False)["davidson"]
    davidson, berkeley = (corpora.load(name, study.corpus(name).parent) for name in ("davidson", binary.BERKELEY))
    seen = {row.text for row, example in zip(tweets, davidson, strict=True) if example.split == "train"}
    return seen | {example.text for example in berkeley if example.split == "train"}


def run(study: Study, size: Size) -> Tables:
    own = members.read(study.settings.members).member
    tweets, mixed = (
        (split.train[: size.train], split.test[: size.test])
        for split in (
            binary.split(binary.tweets(study.corpus(binary.TWEETS))),
            binary.hatetweets(study, size.annotations),
        )
    )
    on_mixed = {m.name: finetune.scores_by_epoch(study, m, *mixed, (0, *size.epochs), size.tuning) for m in own}
    # On the tweets the paper fine-tunes its larger member alone.
    on_tweets = {
        m.name: finetune.scores_by_epoch(
            study, m, *tweets, (0, size.tweets_epochs) if m is own[-1] else (0,), size.tuning
        )
        for m in own
    }
    seen = {row.text for row in mixed[0]} | (_shipped_training(study) if any(m.adapter for m in own) else set())
    final = _systems(on_mixed)["ensemble, fine-tuned"]
    counts = Counter((row.label, score >= 0.5) for row, score in zip(mixed[1], final, strict=True))
    return {
        f"Table 3: {binary.TWEETS}": _table(on_tweets, tweets[1], {row.text for row in tweets[0]}),
        "Table 5: hatetweets": _table(on_mixed, mixed[1], seen),
        "Table 6: the fine-tuned ensemble on hatetweets": [
            {"actual": name, "called hate": counts[label, True], "called not hate": counts[label, False]}
            for name, label in (("hate", 1), ("not hate", 0))
        ],
        "Table 8: hatetweets, by epoch": [
            {"model": name, "epochs": epoch, **binary.measures(mixed[1], scores)}
            for name, by_epoch in on_mixed.items()
            for epoch, scores in by_epoch.items()
        ],
    }
