"""How far the served precision, a post's batch mates and the cascade move the verdicts."""

from itertools import islice
from statistics import fmean

import traffic

from tonedown.cli import show
from tonedown.detect.detector import Detector
from tonedown.detect.ensemble import Ensemble
from tonedown.evaluation.scoring import judge
from tonedown.offline import Offline
from tonedown.settings import Settings
from tonedown.training import corpora

_EACH, _ALONE = 500, 150


def main() -> None:
    data, settings = traffic.data_folder(__doc__), Settings()
    served, exact = Offline(settings, rewrites=False), Offline(Settings(precision="fp32"), rewrites=False)
    hard = [example for example in corpora.load("measuring_hate_speech", data) if example.split == "test"]
    rows = []
    for name, texts in {"mixed": traffic.mixed(data), "Measuring Hate Speech": (e.text for e in hard)}.items():
        sample = list(islice(texts, _EACH))
        ours, theirs = judge(served.detector, sample, name), judge(exact.detector, sample, name)
        alone = [judge(served.detector, [text], name)[0] for text in sample[:_ALONE]]
        moved = (abs(a.scores[c] - b.scores[c]) for a, b in zip(alone, ours, strict=False) for c in a.scores or ())
        same = fmean(a.decision == b.decision for a, b in zip(ours, theirs, strict=True))
        rows.append({"posts": name, "same decision as fp32": same, "largest change from batch mates": max(moved)})
    show.table("the served engine", rows)
    hateful = [example.text for example in hard if example.classes == corpora.HATE]
    cascade = Detector(Ensemble(served.models, settings.cascade_threshold), served.detector.policy)
    detectors = {"both members": served.detector, "cascade": cascade}
    recall = {name: fmean(j.label == "hate" for j in judge(own, hateful, name)) for name, own in detectors.items()}
    show.table("hate recall on Measuring Hate Speech", [recall])


if __name__ == "__main__":
    main()
