"""Tonedown, Kafka to Kafka, beside Detoxify's model in every engine: the same posts and cores, in turns.

It needs the packages that `other_engines.py` names.
"""

import asyncio
import contextlib
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean, median

import other_engines
import traffic
from sklearn.metrics import roc_auc_score

from tonedown.app import show
from tonedown.app.bench.load import offer
from tonedown.app.local import stack
from tonedown.config.settings import Settings
from tonedown.english import ENGLISH
from tonedown.serving import members, repository
from tonedown.serving.engines.classifier import Classifier
from tonedown.serving.offline import Offline
from tonedown.serving.selfcheck.speed import pipeline
from tonedown_lab.corpora import loaders
from tonedown_lab.evaluation.scoring import judge

_ROUNDS, _WARM_UP, _POSTS, _PIPELINE_POSTS, _AT_ONCE = 3, 1_000, 3_000, 160, 256
_DETOXIFY = """[[member]]
name = "detoxify"
model = "unitary/toxic-bert"
labels = { toxic = "offensive" }
"""


def _rate(runs: Sequence[Callable[[list[str]], object]], size: int, texts: list[str]) -> float:
    started = time.perf_counter()
    for start in range(0, len(texts), size):
        for run in runs:
            run(texts[start : start + size])
    return len(texts) / (time.perf_counter() - started)


def _built(settings: Settings, cpu_engine: str = "auto") -> list[Classifier]:
    folders = sorted(repository.build(settings, members_only=True, reader=False).glob("member-*/1"))
    engines = [Classifier(folder, "cpu") for folder in folders]
    for engine in engines:
        engine.compiles &= cpu_engine != "torch"
    return engines


def _streamed(settings: Settings, texts: list[str]) -> float:
    return asyncio.run(offer(settings, texts)).rate


def _in_engines(engines: list[Classifier], clean: bool, texts: list[str]) -> float:
    return _rate([engine.run for engine in engines], _AT_ONCE, [*map(ENGLISH.clean, texts)] if clean else texts)


def main() -> None:
    data = traffic.data_folder(__doc__, "offenseval_dev")
    source, labelled = traffic.mixed(data), list(loaders.load("offenseval_dev", data))
    warm_up, *rounds = (list(islice(source, count)) for count in (_WARM_UP, *[_POSTS] * _ROUNDS))
    tweets, truth = [example.text for example in labelled], ["neutral" not in example.classes for example in labelled]
    systems: dict[str, Callable[[list[str]], float]] = {}
    accuracy: dict[str, float] = {}
    with contextlib.ExitStack() as cleanup:
        (file := Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "members.toml")).write_text(_DETOXIFY)
        (peer,), (in_ours,) = members.read(file).member, _built(Settings(members=file))
        library = pipeline(peer, "cpu")
        systems["Detoxify, transformers.pipeline"] = lambda texts: _rate(
            [library], 8, sorted(texts[:_PIPELINE_POSTS], key=len)
        )
        for name, engine in (
            other_engines.engines(peer, in_ours.folder, warm_up[:128]) | {"our engine": in_ours}
        ).items():
            systems[f"Detoxify, {name}"] = partial(_in_engines, [engine], False)
            accuracy[f"Detoxify, {name}"] = roc_auc_score(truth, [-a["scores"]["neutral"] for a in engine.run(tweets)])
        for name in ("torch", "auto"):
            systems[f"our members, bare, engine {name}"] = partial(
                _in_engines, _built(Settings(languages="en"), name), True
            )
        for name, wanted in {"Kafka to Kafka": Settings(), "with the cascade": Settings(cascade=True)}.items():
            verdicts = judge(Offline(wanted, rewrites=False).detector, tweets, name)
            accuracy[name] = roc_auc_score(truth, [-(v.scores or {"neutral": 1})["neutral"] for v in verdicts])
        settings, _ = cleanup.enter_context(stack.temporary(Settings(), roles=("classify",)))
        cascading = traffic.beside(settings, cleanup, cascade=True)
        systems |= {"Kafka to Kafka": partial(_streamed, settings), "with the cascade": partial(_streamed, cascading)}
        taken = [{name: run(texts) for name, run in systems.items()} for texts in (warm_up, *rounds)][1:]
    rates = {name: median(one[name] for one in taken) for name in systems}
    fastest_peer = max(rate for name, rate in rates.items() if name.startswith("Detoxify"))
    rows = [
        {
            "system": name,
            "posts a second": round(rate),
            "times the fastest peer": round(rate / fastest_peer, 2),
            "AUC on OffensEval": accuracy.get(name),
            "rounds": " ".join(f"{one[name]:.0f}" for one in taken),
        }
        for name, rate in rates.items()
    ]
    show.table(f"{fmean(map(len, rounds[0])):.0f} characters a post", rows)


if __name__ == "__main__":
    main()
