"""Choose the default thresholds, the review band and the cascade's threshold. Give this dev splits only."""

import asyncio
from collections.abc import Mapping, Sequence

import numpy

from tonedown.app.show import Tables
from tonedown.config.policy import Policy, Thresholds
from tonedown.contract.categories import CATEGORIES, HATE_LABEL, OFFENSIVE_LABEL, PERSONAL_INFO
from tonedown.contract.models import Models, member_names
from tonedown.detect.decide import Assessment, decide
from tonedown.detect.detector import Detector
from tonedown.detect.ensemble import sureness
from tonedown.detect.rules import Rules
from tonedown.english import ENGLISH
from tonedown_lab.corpora.example import ABUSE, Example
from tonedown_lab.corpora.model_made import WRITTEN
from tonedown_lab.evaluation import traffic
from tonedown_lab.evaluation.scoring import Scored, Task

# Its harmless posts name groups too, as do the minimal pairs of our written hate. Among everyday posts, few do.
HATE_CORPUS = "dynahate"
EVERYDAY_NON_ENGLISH = "xed"
_GRID = [hundredths / 100 for hundredths in range(20, 100)]
_FLAGS_RIGHT = 0.84  # in traffic: eight in ten, with a margin for new posts
_PRECISION = 0.9  # on a sample with as many harmful posts as others, of which many are made to look harmful
_PRECISION_OF_HATE = 0.85  # lower, since Dynahate's harmless posts were kept only if they fooled a model
# The most of the harmless traffic on which one score may reach its threshold:
_FLAGGING = [share / 10_000 for share in range(30, 0, -1)]  # the first of these at which enough flags are right
_KINDS_OF_OFFENCE = len(ABUSE)  # the offensive label stands for them all, and so gets all their shares
# For the scores that are not raised to make flags right, since recall matters more there or no flag follows:
_FIXED = {"review": 0.003, "allow": 0.007, "flag": 0.0015}
_ENOUGH_RECALL = 0.9  # of whereabouts, which posts that name a place resemble
_RAISED = (OFFENSIVE_LABEL, "insult")
_HELD_NON_ENGLISH = 0.03  # of everyday sentences in all the other languages
_WIDEST_BAND = 40  # hundredths
_CASCADE_LOSS = 0.01  # of any category's recall
_LOWEST_CASCADE = 0.9  # a lower one saves next to nothing more, and would miss posts under a stricter policy

_Posts = Sequence[tuple[Example, Assessment]]


def _precision(task: Task, threshold: float) -> float:
    right, wrong = ((task.score[side] >= threshold).mean() for side in (task.truth, ~task.truth))
    return float(right / (right + wrong)) if right else 0.0


def _signals(assessment: Assessment) -> dict[str, float]:
    return (assessment.categories or {}) | assessment.signals


def _as_defaults(thresholds: Mapping[str, float], band: float) -> Policy:
    """Return a policy that acts as if these values were built in: those that a file sets mean something else."""
    labels = Thresholds(hate=thresholds[HATE_LABEL], offensive=thresholds[OFFENSIVE_LABEL])
    policy = Policy.model_construct(set(), thresholds=labels, review_band=band)
    policy.category_thresholds.update({name: value for name, value in thresholds.items() if name in CATEGORIES})
    vars(policy)["needing_a_label"] = frozenset()
    return policy


def _shares(posts: _Posts, policy: Policy) -> tuple[float, float]:
    """Return the shares of the posts that the policy flags, and holds."""
    rules = Rules(policy, ENGLISH)
    flagged, held = traffic.shares([decide(_signals(found), rules, found.own_signals).decision for _, found in posts])
    return flagged or 0.0, held or 0.0


def _thresholds(tasks: Mapping[str, Task], harmless: _Posts, abusive: _Posts) -> tuple[dict[str, float], float]:
    """Return the lowest thresholds at which enough flags are right in traffic, and that share of right flags."""
    scores = {name: numpy.array([_signals(found).get(name, 0.0) for _, found in harmless]) for name in tasks}

    def lowest(name: str, flagging: float) -> float:
        most = flagging if name in _RAISED else _FIXED[CATEGORIES[name].action if name in CATEGORIES else "flag"]
        most *= _KINDS_OF_OFFENCE if name == OFFENSIVE_LABEL else 1
        wanted = _PRECISION_OF_HATE if name in ("hate", HATE_LABEL) else _PRECISION
        quiet = (t for t in _GRID if (scores[name] >= t).sum() <= most * len(harmless))
        least = next((t for t in quiet if _precision(tasks[name], t) >= wanted), _GRID[-1])
        enough = numpy.quantile(tasks[name].score[tasks[name].truth], 1 - _ENOUGH_RECALL)
        return max([least, *(t for t in _GRID if t <= enough and name == PERSONAL_INFO)])

    for flagging in _FLAGGING:
        thresholds = {name: lowest(name, flagging) for name in tasks}
        policy = _as_defaults(thresholds, 0)
        right = traffic.precision_in_traffic(_shares(abusive, policy)[0], _shares(harmless, policy)[0]) or 0.0
        if right >= _FLAGS_RIGHT:
            break
    return thresholds, right


def _band(thresholds: Mapping[str, float], harmless: _Posts, non_english: _Posts) -> float:
    """Return the widest band that holds no more of any corpus's harmless posts than it may."""
    limits = [([p for p in harmless if p[0].corpus == name], most) for name, most in traffic.MOST_HELD.items()]
    for hundredths in range(1, _WIDEST_BAND + 1):
        policy = _as_defaults(thresholds, hundredths / 100)
        if any(_shares(posts, policy)[1] > most for posts, most in [*limits, (non_english, _HELD_NON_ENGLISH)]):
            return (hundredths - 1) / 100
    return _WIDEST_BAND / 100


def _sureness(scored: Scored, detector: Detector, models: Models) -> dict[str, float]:
    """Return the first member's sureness for each post, in its least sure window."""
    first, found = next(iter(member_names(models.versions))), {}
    cut = {
        example.text: [window.text for window in detector.prepare(example.text).windows] for example, _ in scored.pairs
    }
    answers = iter(asyncio.run(models.run(first, [window for parts in cut.values() for window in parts])))
    for text, parts in cut.items():
        found[text] = min([sureness(answer) if (answer := next(answers)) else 0.0 for _ in parts])
    return found


def _cascade(tasks: Mapping[str, Task], thresholds: Mapping[str, float], sure: Mapping[str, float]) -> float:
    """Return the lowest sureness at which the first member may answer alone."""

    def lost(name: str, threshold: float) -> float:
        alone = numpy.array([sure[example.text] >= threshold for example in tasks[name].examples])
        return float((alone & (tasks[name].score >= thresholds[name]))[tasks[name].truth].mean())

    categories = tasks.keys() & CATEGORIES.keys()
    allowed = (t for t in _GRID if t >= _LOWEST_CASCADE)
    return next((t for t in allowed if all(lost(name, t) <= _CASCADE_LOSS for name in categories)), 1.0)


def choose(labelled: Scored, hateful: Scored, non_english: Scored, detector: Detector, models: Models) -> Tables:
    """Return a table of the chosen values.

    `labelled` is real and written posts with labels for every category, and holds the ordinary ones. `non_english` is
    all harmless.
    """
    harmless = [(e, found) for e, found in labelled.pairs if e.corpus in traffic.MOST_HELD and e.harmless]
    abusive = [(e, found) for e, found in labelled.pairs if e.corpus != WRITTEN and "neutral" not in e.classes]
    of_groups = hateful.only([*hateful.pairs, *(p for p in labelled.pairs if p[0].function in ("hate", "groups"))])
    tasks = {HATE_LABEL: of_groups.task("hate"), OFFENSIVE_LABEL: labelled.task("abusive")}
    by_category = {name: (of_groups if name == "hate" else labelled).category(name) for name in CATEGORIES}
    tasks |= {name: task for name, task in by_category.items() if task.truth.any()}
    thresholds, right = _thresholds(tasks, harmless, abusive)
    rows = [
        (name.replace("_label", " label"), value, "recall", (tasks[name].score[tasks[name].truth] >= value).mean())
        for name, value in thresholds.items()
    ]
    band = _band(thresholds, harmless, non_english.pairs)
    held = _shares(harmless, _as_defaults(thresholds, band))[1]
    sure = _sureness(labelled.only([*labelled.pairs, *hateful.pairs]), detector, models)
    cascade = _cascade(tasks, thresholds, sure)
    alone = numpy.mean([sure[example.text] >= cascade for example, _ in harmless])
    rows += [
        ("review band", band, "harmless ordinary posts held", held),
        ("cascade threshold", cascade, "harmless ordinary posts answered alone", alone),
        ("abuse rate", traffic.ABUSE_RATE, "flags that are right", right),
    ]
    table = [{"setting": a, "value": b, "measure": c, "figure": float(d)} for a, b, c, d in rows]
    return {"chosen on dev splits": table}
