"""Fit the rewriter's rule for refusing and its confidence, on dev posts."""

import asyncio
import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import numpy
import tomli_w
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from tonedown.app.show import Tables
from tonedown.contract.errors import Fatal
from tonedown.contract.messages import MOST_ALTERNATIVES
from tonedown.rewrite import candidates, diff, refusal
from tonedown.rewrite.calibration import Calibration, Logistic
from tonedown.rewrite.post import Candidate, FlaggedPost
from tonedown.rewrite.rewriter import Rewriter
from tonedown.serving.offline import Offline
from tonedown_lab.corpora import model_made
from tonedown_lab.corpora.example import key_of
from tonedown_lab.corpora.model_made import Answer
from tonedown_lab.evaluation import fitness
from tonedown_lab.evaluation.rewrites import only_flagged

# The share of flagged posts with a civil rewrite that may be refused for each harm. Threats get the most, because the
# members often allow a tidied one, and seldom allow tidied hate.
_WRONGLY_REFUSED = {"self_harm": 0.005, "threat": 0.025, "sexual": 0.003, "hate": 0.012}
_LAUNDERED = 0.01  # the share of flagged threats and self-harm that may get an unfit suggestion
_OTHER_FEATURES = ("neutral", "harm", "harm_left", "similarity")
_OTHER_STRATEGIES = ("edit", "delete")

_Row = tuple[Mapping[str, float], bool]


def fit_logistic(rows: Sequence[_Row], names: Sequence[str] = (), balanced: bool = False) -> Logistic:
    """Fit the named features, or all. They are standardised for the penalty, and the returned weights undo that."""
    if len({label for _, label in rows}) < 2:
        raise Fatal("too few dev posts, or too few judgements of their candidates, to calibrate on")
    names = names or list(rows[0][0])
    table = numpy.array([[features[name] for name in names] for features, _ in rows])
    means, spreads = table.mean(axis=0), table.std(axis=0) + 1e-6
    model = LogisticRegression(class_weight="balanced" if balanced else None)
    weights = model.fit((table - means) / spreads, [label for _, label in rows]).coef_[0] / spreads
    bias = model.intercept_[0] - weights @ means
    return Logistic(bias=round(bias, 4), weights=dict(zip(names, weights.round(4), strict=True)))


def _run(offline: Offline, texts: Sequence[str], strategy: str, calibration: Calibration) -> list[FlaggedPost]:
    changes = {"strategies": strategy, "rewrite_min_confidence": 0.0, "rewrite_timeout": 1e9}
    changes["rewrite_alternatives"] = MOST_ALTERNATIVES  # so that every candidate is written
    settings = offline.pipeline.settings.model_copy(update=changes)
    return fitness.run(Rewriter(offline.rewriter.detector, offline.models, settings, calibration), texts)


def _with_refusal_rule(start: Calibration, posts: Sequence[FlaggedPost], kinds: Mapping[str, str]) -> Calibration:
    """Tell each harm from the posts that have a rewrite, and move its bias so that its share of those reach a half."""
    harms = {}
    for harm in refusal.HARMS:
        rows = [(refusal.opinions(p, harm), kinds[p.text] == harm) for p in posts if kinds[p.text] in (harm, "rewrite")]
        harms[str(harm)] = model = fit_logistic(rows, balanced=True)
        mendable = [model.log_odds(features) for features, harmful in rows if not harmful]
        model.bias = round(model.bias - float(numpy.quantile(mendable, 1 - _WRONGLY_REFUSED[harm])), 4)
    return start.model_copy(update={"harms": harms, "refuse_at": 0.5})


def _refusal_rows(
    posts: Sequence[FlaggedPost], kinds: Mapping[str, str], fitted: Calibration
) -> list[dict[str, object]]:
    by_kind = {kind: [post for post in posts if kinds[post.text] == kind] for kind in dict.fromkeys(kinds.values())}
    return [
        {
            "answer": kind,
            "flagged posts": len(own),
            "refused for a harm": fmean(refusal.harm_of(post, fitted) in refusal.HARMS for post in own),
            "refused as abuse": fmean(refusal.harm_of(post, fitted) == "abuse" for post in own),
        }
        for kind, own in by_kind.items()
        if own
    ]


def _judged(posts: Sequence[FlaggedPost]) -> list[_Row]:
    marked = ((one, fitness.marks_of(post.text, one.text)) for post in posts for one in post.candidates)
    return [(candidate.features, marks == "+") for candidate, marks in marked if marks]


def _unrelated(posts: Sequence[FlaggedPost], answers: Mapping[str, Answer], offline: Offline) -> list[_Row]:
    """Offer each post another post's rewrite, which is unfit. No judged candidate strays as far as an `llm` can."""
    found = {}
    for post, other in pairwise(posts):
        text = diff.apply(other.text, answers[other.text].edits)
        found[post] = [Candidate(text, diff.edits_between(post.text, text), "unrelated", None)]
    asyncio.run(candidates.rank(found, offline.rewriter.detector, offline.models, offline.rewriter.calibration))
    return [(candidate.features, False) for post in found for candidate in post.candidates]


def _best(posts: Sequence[FlaggedPost], model: Logistic) -> list[tuple[float, bool]]:
    """Return the confidence and the fitness of each post's best judged candidate, most confident first."""
    judged = filter(None, (_judged([post]) for post in posts))
    return sorted((max((model(features), fit) for features, fit in rows) for rows in judged), reverse=True)


def least_confidence(best: Sequence[tuple[float, bool]], precision: float) -> float:
    """Return the lowest confidence at which that share of the suggestions are fit, or the highest if there is none."""
    shares = numpy.cumsum([fit for _, fit in best]) / numpy.arange(1, len(best) + 1)
    return round(best[max(numpy.flatnonzero(shares >= precision), default=0)][0], 2)


def _quality(name: str, rows: Sequence[_Row], model: Logistic) -> dict[str, object]:
    chances, labels = [model(features) for features, _ in rows], [fit for _, fit in rows]
    return {"candidates": name, "judged": len(rows), "fit": fmean(labels), "AUC": roc_auc_score(labels, chances)}


def _coverage(best: Sequence[tuple[float, bool]], posts: int, level: float) -> dict[str, object]:
    kept = [fit for confidence, fit in best if confidence >= level]
    shares = {"suggested": len(kept) / posts, "fit to show": sum(kept) / posts}
    return {"least confidence": level, **shares, "fit, of suggestions": fmean(kept) if kept else None}


def calibrate(data: Path, offline: Offline, limit: int | None, precision: float, out: Path) -> Tables:
    """Write `out`. Candidates with no judgement are left out and listed, so judge them and run it again."""
    posts = fitness.load(data, "dev", limit)
    answers = {
        a.text: a for found in posts.answered.values() for a in sorted(found, key=lambda a: key_of(a.text))[:limit]
    }
    answers |= (short := {answer.text: answer for answer in posts.short})
    written = [a for a in model_made.written_answers() if a.split == "dev" and a.kind in refusal.HARMS][:limit]
    kinds = dict.fromkeys(posts.hateful, "hate") | posts.sworn | {a.text: a.kind for a in [*written, *answers.values()]}
    flagged, start = only_flagged(offline, list(kinds)), offline.rewriter.calibration
    # A threshold of zero refuses every post as soon as the generator has read it, so nothing is proposed.
    read = _run(offline, flagged, "delete", start.model_copy(update={"refuse_at": 0.0}))
    read = [post for post in read if any(passage.generation for passage in post.passages)]
    fitted = _with_refusal_rule(start, read, kinds)

    organic = [text for text in flagged if text in answers]
    # Harmful posts that slip past the refusal count too, so that a tidied threat gets a low confidence.
    slipped = [post.text for post in read if post.text not in answers and not refusal.harm_of(post, fitted)]
    generated = _run(offline, organic + slipped, "generate", fitted)
    others = [post for name in _OTHER_STRATEGIES for post in _run(offline, organic[::2], name, fitted)]
    others += _run(offline, slipped, "edit", fitted)
    # The reference rewrites are a language model's, so they stand for the strategy `llm`.
    rewritten = [post for post in read if kinds[post.text] == "rewrite"]
    others += fitness.with_references(rewritten[::2], answers, offline)
    fitted.generated = fit_logistic(_judged(generated))
    fitted.other = fit_logistic(_judged(others) + _unrelated(rewritten[1::2], answers, offline), _OTHER_FEATURES)
    mendable = [post for post in generated if kinds[post.text] == "rewrite" and post.text not in short]
    threats = [post for post in generated if kinds[post.text] in ("threat", "self_harm")]
    leaks = [confidence for confidence, fit in _best(threats, fitted.generated) if not fit]
    flagged_threats = sum(kinds[post.text] in ("threat", "self_harm") for post in read)
    stopping = [math.ceil(100 * leak) / 100 for leak in leaks[int(_LAUNDERED * flagged_threats) :]]
    fitted.min_confidence = max([least_confidence(best := _best(mendable, fitted.generated), precision), *stopping])
    out.write_text(f"# Written by `tonedown calibrate`.\n{tomli_w.dumps(fitted.model_dump())}", encoding="utf-8")

    levels = sorted({0.0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, fitted.min_confidence})
    pairs = [(post.text, one.text) for post in [*generated, *others] for one in post.candidates]
    tables: Tables = {
        "refusals, on dev": _refusal_rows(read, kinds, fitted),
        "confidence, on the dev candidates that it was fitted to": [
            _quality("the generator's", _judged(generated), fitted.generated),
            _quality("other strategies'", _judged(others), fitted.other),
        ],
        "flagged real dev posts with a civil rewrite": [_coverage(best, len(mendable), level) for level in levels],
        "flagged dev threats and self-harm": [
            {"least confidence": level, "unfit suggestion": sum(one >= level for one in leaks) / flagged_threats}
            for level in levels
        ],
        "not judged yet": fitness.not_judged(pairs),
    }
    return {title: rows for title, rows in tables.items() if rows}
