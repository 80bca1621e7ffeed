"""Choose the default thresholds, the review band and the cascade's threshold. Give this dev splits only."""

from collections.abc import Mapping

import numpy
from sklearn.metrics import f1_score

from tonedown_lab.evaluation.scoring import Bools, Floats, Scored, Tables

# The members are calibrated on these too.
# HateXplain and Davidson call most slurs offensive and not hate, and would pull the hate score away from our meaning.
CORPORA = ("dynahate", "measuring_hate_speech", "hatemoji_build", "paradetox", "goemotions")
_GRID = numpy.arange(0.05, 0.995, 0.01).round(2)
_ORDINARY_HATE = 0.016  # the most of GoEmotions that may be called hate
_ORDINARY_SEEN = 0.08  # the most of it that the review band may bring before a moderator, flags included
_TOXIC_FLAGGED = 0.95  # the least of ParaDetox that must be flagged
_CASCADE_LOSS = 0.006  # the most hate recall that the cascade may cost


def _column(scored: Scored, label: str, member: int | None = None) -> Floats:
    rows = (j.scores if member is None else list(j.members.values())[member] for _, j in scored.pairs)
    return numpy.array([dict(row or {})[label] for row in rows])


def choose(dev: Mapping[str, Scored]) -> Tables:
    tasks = [dev[name].task("hate") for name in CORPORA[:3]]
    ordinary_hate, ordinary_abusive = _column(dev["goemotions"], "hate"), 1 - _column(dev["goemotions"], "neutral")

    def mean_f1(threshold: float) -> float:
        return float(numpy.mean([f1_score(task.truth, task.score >= threshold, average="macro") for task in tasks]))

    def caught(hate: float, offensive: float) -> Bools:
        return (ordinary_hate >= hate) | (ordinary_abusive >= offensive)

    allowed = {float(t): mean_f1(t) for t in _GRID if (ordinary_hate >= t).mean() <= _ORDINARY_HATE} or {1.0: 0.0}
    hate = max(allowed, key=allowed.__getitem__)
    toxic = dev["paradetox"].task("abusive")
    offensive = max((float(t) for t in _GRID if (toxic.score[toxic.truth] >= t).mean() >= _TOXIC_FLAGGED), default=0.5)
    bands = (width / 100 for width in range(11))
    band = max((w for w in bands if caught(hate - w, offensive - w).mean() <= _ORDINARY_SEEN), default=0.0)

    def lost(name: str, sure: float) -> float:
        scored = dev[name]
        hateful = numpy.array([example.classes == {"hate"} for example, _ in scored.pairs])
        return float(((_column(scored, "hate") >= hate) & (_column(scored, "neutral", 0) >= sure))[hateful].mean())

    cascade = min(
        (float(t) for t in _GRID if t > 0.5 and all(lost(n, t) <= _CASCADE_LOSS for n in CORPORA[:2])), default=1.0
    )
    rows = [
        ("hate threshold", hate, "mean macro F1", allowed[hate]),
        ("offensive threshold", offensive, "ParaDetox flagged", (toxic.score[toxic.truth] >= offensive).mean()),
        ("review band", band, "GoEmotions flagged or reviewed", caught(hate - band, offensive - band).mean()),
        (
            "cascade threshold",
            cascade,
            "GoEmotions answered alone",
            (_column(dev["goemotions"], "neutral", 0) >= cascade).mean(),
        ),
    ]
    return {
        "chosen on dev splits": [{"setting": a, "value": b, "measure": c, "figure": float(d)} for a, b, c, d in rows]
    }
