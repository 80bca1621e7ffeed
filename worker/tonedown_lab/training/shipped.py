"""The recipes of the adapters that ship."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tonedown.contract.categories import CATEGORIES
from tonedown.contract.digest import digest
from tonedown.contract.errors import Fatal
from tonedown.contract.settings import Settings
from tonedown.serving import members
from tonedown.serving.blueprint import fingerprint
from tonedown_lab.corpora.example import Example
from tonedown_lab.training import mix
from tonedown_lab.training.calibrate import calibrate
from tonedown_lab.training.fit import fit
from tonedown_lab.training.fit_generator import fit_generator
from tonedown_lab.training.fit_tagger import fit_tagger
from tonedown_lab.training.loop import Recipe


@dataclass(frozen=True)
class _Plan:
    epochs: int
    learning_rate: float
    seed: int


PLANS = {
    "light": _Plan(2, 5e-4, 7),
    "heavy": _Plan(2, 4e-4, 6),
    "tagger": _Plan(3, 6e-4, 0),
    "generator": _Plan(2, 2e-3, 0),
}
_REWRITERS = {"tagger": fit_tagger, "generator": fit_generator}


@dataclass(frozen=True)
class Stage:
    """What a run changes of the recipes."""

    epochs: float | None = None
    learning_rate: float | None = None
    start: Path | None = None  # a members file or folder, whose members' bases and adapters are gone on from


def _train_member(member: members.Member, pool: list[Example], out: Path, stage: Stage) -> None:
    plan, start = PLANS[member.name], member.adapter if stage.start else None
    if start == (out / member.name).resolve():
        raise Fatal(f"{out} holds the members that training starts from: choose another --out")
    seed = int(digest(fingerprint(member), size=4), 16) if start else plan.seed  # each stage draws other examples
    recipe = Recipe(member.model, member.revision, stage.learning_rate or plan.learning_rate, start, seed)
    draw = partial(mix.epoch, [example for example in pool if example.split == "train"])
    fit(recipe, draw, stage.epochs or plan.epochs, out / member.name, list(CATEGORIES))


def train(names: Sequence[str], data: Path, out: Path, settings: Settings, stage: Stage) -> None:
    """`out` becomes a members folder, with the shipped adapters or the stage's for those that are not named."""
    file = members.read(stage.start)
    by_name = {member.name: member for member in file.member}
    if missing := set(names) - by_name.keys() - _REWRITERS.keys():
        raise Fatal(f"{stage.start} has no member named {min(missing)}")
    trained = [name for name in by_name if name in names or (out / name).is_dir()]
    pool = mix.load_all(data) if trained else []
    for name in names:
        if name in by_name:
            _train_member(by_name[name], pool, out, stage)
        else:
            plan, source = PLANS[name], next(weights for kind, weights in file.rewrite.items() if kind == name)
            recipe = Recipe(source.model, source.revision, stage.learning_rate or plan.learning_rate, seed=plan.seed)
            _REWRITERS[name](recipe, data, math.ceil(stage.epochs or plan.epochs), out / name)
    for name in trained:
        by_name[name].adapter, by_name[name].temperature, by_name[name].bias = out / name, 1.0, []
    shipped = members.read(None).rewrite
    for kind, weights in file.rewrite.items():
        weights.adapter = out / kind if (out / kind).is_dir() else weights.adapter
    file.rewrite = {kind: weights for kind, weights in file.rewrite.items() if weights != shipped.get(kind)}
    calibrate(file, trained, mix.for_calibration(pool), out, settings)
