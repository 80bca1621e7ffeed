"""The recipes of the adapters that ship."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tonedown.contract.settings import Settings
from tonedown.serving import members
from tonedown_lab.corpora import loaders
from tonedown_lab.corpora.example import Example
from tonedown_lab.evaluation import thresholds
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


def _train(name: str, data: Path, out: Path, epochs: int | None, rate: float | None) -> None:
    plan, shipped = PLANS[name], members.read(None)
    named = [*((member.name, member) for member in shipped.member), *shipped.rewrite.items()]
    source = next(weights for kind, weights in named if kind == name)
    recipe = Recipe(source.model, source.revision, rate or plan.learning_rate, seed=plan.seed)
    epochs = epochs or plan.epochs
    if name == "tagger":
        fit_tagger(recipe, data, epochs, out / name)
    elif name == "generator":
        fit_generator(recipe, data, epochs, out / name)
    else:
        examples = [example for example in mix.load_all(data) if example.split == "train"]
        fit(recipe, partial(mix.epoch, examples), epochs, out / name)


def dev_examples(data: Path) -> list[Example]:
    return [mix.sharpen(e) for name in thresholds.CORPORA for e in loaders.load(name, data) if e.split == "dev"]


def train(
    names: Sequence[str], data: Path, out: Path, settings: Settings, epochs: int | None, rate: float | None
) -> None:
    """Train adapters from their base models. `out` becomes a members folder, with the shipped ones for the rest."""
    for name in names:
        _train(name, data, out, epochs, rate)
    assemble(data, out, settings)


def assemble(data: Path, out: Path, settings: Settings) -> None:
    file = members.read(None)
    trained = [member.name for member in file.member if (out / member.name).is_dir()]
    for member in file.member:
        if member.name in trained:
            member.adapter, member.temperature, member.bias = out / member.name, 1.0, []
    file.rewrite = {
        kind: weights.model_copy(update={"adapter": out / kind})
        for kind, weights in file.rewrite.items()
        if (out / kind).is_dir()
    }
    calibrate(file, trained, dev_examples(data) if trained else [], out, settings)
