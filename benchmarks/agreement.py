"""How far the served precision, a post's batch mates and the cascade move the verdicts."""

from itertools import islice
from statistics import fmean

import traffic

from tonedown.app import show
from tonedown.config.settings import Settings
from tonedown.contract.categories import CATEGORIES
from tonedown.detect.detector import Detector
from tonedown.detect.ensemble import Ensemble
from tonedown.english import ENGLISH
from tonedown.serving.offline import Offline
from tonedown_lab.corpora import loaders, model_made
from tonedown_lab.evaluation.fitness import ORGANIC
from tonedown_lab.evaluation.scoring import Scored, judge

_EACH, _ALONE = 500, 150


def main() -> None:
    data, settings = traffic.data_folder(__doc__), Settings()
    served, exact = Offline(settings, rewrites=False), Offline(Settings(precision="fp32"), rewrites=False)
    hard = [example for example in loaders.load("measuring_hate_speech", data) if example.split == "test"]
    rows = []
    for name, texts in {"mixed": traffic.mixed(data), "Measuring Hate Speech": (e.text for e in hard)}.items():
        sample = list(islice(texts, _EACH))
        ours, theirs = judge(served.detector, sample, name), judge(exact.detector, sample, name)
        alone = [judge(served.detector, [text], name)[0] for text in sample[:_ALONE]]
        moved = (abs(a.scores[c] - b.scores[c]) for a, b in zip(alone, ours, strict=False) for c in a.scores or ())
        same = fmean(a.decision == b.decision for a, b in zip(ours, theirs, strict=True))
        rows.append({"posts": name, "same decision as fp32": same, "largest change from batch mates": max(moved)})
    show.table("the served engine", rows)
    detectors = {"default": served.detector} | {
        "cascade": Detector(Ensemble(served.models, ENGLISH, settings.cascade_threshold), served.detector.rules)
    }
    harmful = [e for e in model_made.written() if e.split == "test" and e.harmful]
    organic = (e for name in loaders.at_hand(ORGANIC, data) for e in model_made.relabelled(loaders.load(name, data)))
    harmful += [e for e in organic if e.split == "test" and e.harmful]
    scored = [Scored(name, harmful, detector) for name, detector in detectors.items()]
    rows = []
    for category in CATEGORIES:
        tasks = {one.name: one.category(category) for one in scored}
        recall = {name: task.said[task.truth].mean() for name, task in tasks.items()}
        rows.append({"category": category, "posts": int(tasks["default"].truth.sum()), **recall})
    show.table("recall, on model-written and model-labelled posts", rows)


if __name__ == "__main__":
    main()
