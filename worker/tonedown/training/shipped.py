"""The recipes of the adapters that ship."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tonedown.serving import members
from tonedown.training import mix
from tonedown.training.fit import fit
from tonedown.training.fit_generator import fit_generator
from tonedown.training.fit_tagger import fit_tagger
from tonedown.training.loop import Recipe


@dataclass(frozen=True)
class _Plan:
    epochs: int
    learning_rate: float
    seed: int


PLANS = {
    "light": _Plan(2, 5e-4, 1),
    "heavy": _Plan(3, 4e-4, 2),
    "tagger": _Plan(2, 8e-4, 0),
    "generator": _Plan(2, 2e-3, 0),
}


def train(name: str, data: Path, out: Path, epochs: int | None = None) -> None:
    """Train one adapter from its base model, into a folder of its name under `out`."""
    plan, shipped = PLANS[name], members.read(None)
    source = {**{member.name: member for member in shipped.member}, **shipped.rewrite}[name]
    recipe = Recipe(source.model, source.revision, plan.learning_rate, seed=plan.seed)
    epochs = epochs or plan.epochs
    if name == "tagger":
        fit_tagger(recipe, data, epochs, out / name)
    elif name == "generator":
        fit_generator(recipe, data, epochs, out / name)
    else:
        examples = [example for example in mix.load_all(data) if example.split == "train"]
        fit(recipe, partial(mix.epoch, examples), epochs, out / name)
