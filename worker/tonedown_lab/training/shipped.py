"""The recipes of the adapters that ship."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tonedown.contract.categories import CATEGORIES
from tonedown.contract.digest import digest
from tonedown.contract.errors import Fatal
from tonedown.contract.models import HOME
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
    rank: int = 16
    frozen: int = 0  # layers, in a stage that goes on from an adapter


PLANS = {
    "light": _Plan(2, 7e-4, 7, rank=32),
    "heavy": _Plan(2, 5e-4, 6, frozen=5),
    "heavy-foreign": _Plan(1, 5e-4, 5, frozen=3),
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


def folder_of(member: members.Member) -> str:
    """Its adapter's, and what `train` calls it: two members may share a name."""
    return member.name if HOME in member.languages else f"{member.name}-foreign"


def _train_member(member: members.Member, pool: list[Example], out: Path, stage: Stage) -> None:
    plan, start, folder = PLANS[folder_of(member)], member.adapter if stage.start else None, out / folder_of(member)
    if start == folder.resolve():
        raise Fatal(f"{out} holds the members that training starts from: choose another --out")
    seed = int(digest(fingerprint(member), size=4), 16) if start else plan.seed  # each stage draws other examples
    rate, frozen = stage.learning_rate or plan.learning_rate, plan.frozen if start else 0
    # English teaches a member of other languages too.
    train = [example for example in pool if example.split == "train" and example.language in (HOME, *member.languages)]
    recipe = Recipe(member.model, member.revision, rate, start, seed, plan.rank, frozen)
    fit(recipe, partial(mix.epoch, train), stage.epochs or plan.epochs, folder, list(CATEGORIES))


def train(names: Sequence[str], data: Path, out: Path, settings: Settings, stage: Stage) -> None:
    """`out` becomes a members folder, with the shipped adapters or the stage's for those that are not named."""
    file = members.read(stage.start)
    by_name = {folder_of(member): member for member in file.member}
    names = names or [name for name in PLANS if name in by_name or name in _REWRITERS]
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
    calibrate(file, [by_name[name] for name in trained], mix.for_calibration(pool), out / members.FILE_NAME, settings)
