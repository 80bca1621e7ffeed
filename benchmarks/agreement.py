"""How far the served precision, a post's batch mates and the cascade move the verdicts."""

from itertools import islice
from statistics import fmean

import traffic

from tonedown.app import show
from tonedown.contract.settings import Settings
from tonedown.detect.detector import Detector
from tonedown.detect.ensemble import Ensemble
from tonedown.english import ENGLISH
from tonedown.serving.offline import Offline
from tonedown_lab.corpora import loaders
from tonedown_lab.corpora.example import HATE
from tonedown_lab.evaluation.scoring import judge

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
    hateful = [example.text for example in hard if example.classes == HATE]
    cascade = Detector(Ensemble(served.models, ENGLISH, settings.cascade_threshold), served.detector.rules)
    detectors = {"both members": served.detector, "cascade": cascade}
    recall = {
        name: fmean(j.label == "hate" for j in judge(detector, hateful, name)) for name, detector in detectors.items()
    }
    show.table("hate recall on Measuring Hate Speech", [recall])


if __name__ == "__main__":
    main()
