"""What members get right before and after training: on a user's held-out rows, and on a suite of our own posts."""

import random
from collections.abc import Collection, Sequence
from statistics import fmean
from typing import NamedTuple

from tonedown.app.show import Tables
from tonedown.contract.categories import CATEGORIES
from tonedown.detect.decide import Assessment
from tonedown.detect.detector import Detector
from tonedown_lab.corpora import model_made, multilingual
from tonedown_lab.corpora.example import Example
from tonedown_lab.evaluation.scoring import judge

MOST_FALL = 0.02
_EACH = 80  # English posts a category
_HARMLESS = 240
_FOREIGN = 10  # a language, with harm and without
_SHOWN = 10  # posts for each part that fell
_YOURS, _ENOUGH_OF_YOURS = "your held-out rows", 20


class Part(NamedTuple):
    name: str
    yes: list[Example]
    no: list[Example]

    def right(self, example: Example, assessment: Assessment) -> bool:
        said = self.name in assessment.triggered if self.name in CATEGORIES else bool(assessment.triggered)
        return said == (example in self.yes)

    def score(self, judged: dict[Example, Assessment]) -> float:
        """Return the balanced accuracy."""
        return fmean(fmean(self.right(e, judged[e]) for e in side) for side in (self.yes, self.no) if side)


def parts(held_out: Sequence[Example], languages: Collection[str]) -> list[Part]:
    """Return the suite's parts: the user's held-out rows, and our own posts that no member is trained on."""
    rng = random.Random(0)

    def some(examples: list[Example], count: int) -> list[Example]:
        unseen = [example for example in examples if example.split != "train"]
        return rng.sample(unseen, min(count, len(unseen)))

    english = model_made.written()
    harmless = some([example for example in english if example.harmless], _HARMLESS)
    found = [Part(name, some([e for e in english if e.categories[name] == 1], _EACH), harmless) for name in CATEGORIES]
    foreign = Part("other languages", [], [])
    for posts in (model_made.written(code) for code in multilingual.LANGUAGES if code in languages):
        foreign.yes.extend(some([example for example in posts if example.harmful], _FOREIGN))
        foreign.no.extend(some([example for example in posts if example.harmless], _FOREIGN))
    yours = Part(_YOURS, [e for e in held_out if e.harmful], [e for e in held_out if e.harmless])
    return [part for part in (yours, *found, foreign) if part.yes or part.no]


def judged(suite: Sequence[Part], detector: Detector, title: str) -> dict[Example, Assessment]:
    examples = list(dict.fromkeys(example for part in suite for example in (*part.yes, *part.no)))
    return dict(zip(examples, judge(detector, [example.text for example in examples], title), strict=True))


def compare(
    suite: Sequence[Part], before: dict[Example, Assessment], after: dict[Example, Assessment]
) -> tuple[Tables, list[str]]:
    """Return the tables of before and after, and the names of the parts that fell or are worse than chance."""
    rows: list[dict[str, object]] = []
    worse: list[dict[str, object]] = []
    fallen = []
    for part in suite:
        old, new = part.score(before), part.score(after)
        rows.append({"part": part.name, "posts": len(part.yes + part.no), "before": old, "after": new})
        # Labels that contradict what the members rehearse are not learnt, and only flatten their calibration.
        unlearnt = part.name == _YOURS and len(part.yes + part.no) >= _ENOUGH_OF_YOURS and new < 0.5
        if old - new > MOST_FALL or unlearnt:
            fallen.append(part.name)
            lost = [e for e in part.yes + part.no if part.right(e, before[e]) and not part.right(e, after[e])]
            worse += [
                {"part": part.name, "now": "missed" if e in part.yes else "wrongly triggers", "post": e.text[:200]}
                for e in lost[:_SHOWN]
            ]
    return {"balanced accuracy": rows} | ({"posts that were right before": worse} if worse else {}), fallen
