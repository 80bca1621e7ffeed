"""The recipes of the adapters that ship."""

import math
import random
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tonedown.config.settings import Settings
from tonedown.contract.categories import CATEGORIES, TOPICS
from tonedown.contract.digest import digest
from tonedown.contract.errors import Fatal
from tonedown.contract.models import ENGLISH_CODE, member_names
from tonedown.serving import members
from tonedown.serving.blueprint import fingerprint
from tonedown.serving.engines.classifier import Classifier
from tonedown.serving.engines.encoder import supports
from tonedown.serving.offline import Offline
from tonedown_lab.corpora.example import Example
from tonedown_lab.training import mix
from tonedown_lab.training.calibrate import calibrate, drop_shipped, every_member
from tonedown_lab.training.fit import fit
from tonedown_lab.training.fit_generator import fit_generator
from tonedown_lab.training.fit_reader import fit_reader
from tonedown_lab.training.fit_tagger import fit_tagger
from tonedown_lab.training.loop import Recipe, epochs_of
from tonedown_lab.training.prune import prune
from tonedown_lab.training.teach import taught


@dataclass(frozen=True)
class _Plan:
    epochs: float
    learning_rate: float
    seed: int
    rank: int = 16
    frozen: int = 0  # layers, in a stage that goes on from an adapter


PLANS = {
    "heavy": _Plan(2, 5e-4, 6, frozen=3),
    "heavy-foreign": _Plan(1, 5e-4, 5, frozen=3),
    "light": _Plan(2, 5e-4, 8, rank=32),
    "light-foreign": _Plan(2, 7e-4, 7, rank=32),
    "tagger": _Plan(3, 6e-4, 0),
    "generator": _Plan(1, 7e-4, 0),
    "reader": _Plan(3, 5e-4, 0),
}
_PRUNING_RATE = 1e-4  # at three times this, the student drifts away from its teacher
MEMBERS = ("heavy", "heavy-foreign", "light", "light-foreign")
_OTHERS = {"tagger": fit_tagger, "generator": fit_generator, "reader": fit_reader}


@dataclass(frozen=True)
class Stage:
    """What a run changes of the recipes."""

    epochs: float | None = None
    learning_rate: float | None = None
    start: Path | None = None  # a members file or folder, whose bases and adapters are gone on from
    distil: bool = False  # the other members of `start` teach
    prune: float | None = None  # the share of its base's arithmetic that a member keeps
    teacher: Path | None = None  # the members whose answers a pruned one learns, if not those of `start`


def folder_of(member: members.Member) -> str:
    """Return the name of the member's adapter folder, which `train` calls it by: two members may share a name."""
    return member.name if ENGLISH_CODE in member.languages else f"{member.name}-foreign"


def _recipe(name: str, weights: members.Weights, start: Path | None, out: Path, stage: Stage) -> Recipe:
    plan = PLANS[name]
    if start == (out / name).resolve():
        raise Fatal(f"{out} holds the members that training starts from: choose another --out")
    seed = int(digest(fingerprint(weights), size=4), 16) if stage.start else plan.seed  # each stage draws others
    rate, frozen = stage.learning_rate or plan.learning_rate, plan.frozen if start else 0
    return Recipe(weights.model, weights.revision, rate, start, seed, plan.rank, frozen)


def _epoch(member: members.Member, pool: list[Example], rng: random.Random) -> list[Example]:
    # A member of several languages learns from all, since it is also given posts in those that it does not list.
    train = [
        example
        for example in pool
        if example.split == "train" and (example.language == ENGLISH_CODE or member.languages != [ENGLISH_CODE])
    ]
    return mix.epoch(train, rng, non_english=ENGLISH_CODE not in member.languages)


def _train_member(member: members.Member, pool: list[Example], out: Path, stage: Stage, settings: Settings) -> None:
    name = folder_of(member)
    epochs = stage.epochs or PLANS[name].epochs
    start = settings.model_copy(update={"members": stage.start, "model_dir": None})
    models = Offline(start, rewrites=False).models if stage.distil else None

    def draw(rng: random.Random) -> list[Example]:
        drawn = _epoch(member, pool, rng)
        if not models:
            return drawn
        teachers = [model for model, other in member_names(models.versions).items() if other != member.name]
        used = math.ceil(min(epochs, 1) * len(drawn))
        return taught(drawn[:used], teachers, models) + drawn[used:]

    recipe = _recipe(name, member, member.adapter if stage.start else None, out, stage)
    fit(recipe, draw, epochs, out / name, [*CATEGORIES, *TOPICS])


def _prune_member(member: members.Member, pool: list[Example], out: Path, stage: Stage, settings: Settings) -> None:
    name, file = folder_of(member), members.read(stage.teacher or stage.start)
    with tempfile.TemporaryDirectory() as scratch:
        models = every_member(stage.teacher or stage.start, Path(scratch), settings)
        engines = (models.engines[model] for model in member_names(models.versions))
        alike = (
            e for m, e in zip(file.member, engines, strict=True) if (folder_of(m), m.model) == (name, member.model)
        )
        teacher = next(alike, None)
        if not (member.adapter and stage.prune and isinstance(teacher, Classifier) and supports(teacher.config)):
            raise Fatal(f"--prune: {name} must be BERT-like, and have an adapter and a teacher of its name and base")
        recipe = _recipe(name, member, member.adapter, out, stage)
        recipe = replace(recipe, learning_rate=stage.learning_rate or _PRUNING_RATE)
        draw = partial(_epoch, member, pool)
        epochs = epochs_of(draw, stage.epochs or PLANS[name].epochs, random.Random(recipe.seed))
        texts = [example.cleaned for drawn in epochs for example in drawn]
        prune(recipe, member.adapter, teacher, texts, stage.prune, out / name)


def _train_other(name: str, weights: members.Weights, data: Path, out: Path, stage: Stage) -> None:
    recipe = _recipe(name, weights, weights.adapter if stage.start else None, out, stage)
    _OTHERS[name](recipe, data, stage.epochs or PLANS[name].epochs, out / name)


def train(names: Sequence[str], data: Path, out: Path, settings: Settings, stage: Stage) -> None:
    """Train the named adapters, and make `out` a members folder with the shipped ones or the stage's for the rest."""
    file = members.read(stage.start)
    by_name = {folder_of(member): member for member in file.member}
    names = names or [name for name in PLANS if name in by_name or name in _OTHERS]
    if missing := set(names) - by_name.keys() - _OTHERS.keys():
        raise Fatal(f"{stage.start} has no member named {min(missing)}")
    trained = [name for name in by_name if name in names or (out / name).is_dir()]
    pool = mix.load_all(data) if trained else []
    for name in names:
        if name in by_name:
            (_prune_member if stage.prune else _train_member)(by_name[name], pool, out, stage, settings)
        elif name in _OTHERS:
            _train_other(name, file.others[name], data, out, stage)
    for name in trained:
        by_name[name].adapter, by_name[name].temperature, by_name[name].bias = out / name, 1.0, []
    for kind, weights in file.others.items():
        weights.adapter = out / kind if (out / kind).is_dir() else weights.adapter
    drop_shipped(file)
    calibrate(file, [by_name[name] for name in trained], mix.for_calibration(pool), out / members.FILE_NAME, settings)
