"""Go on training the members on a user's labelled posts."""

import random
import sys
from pathlib import Path

from tonedown.contract.categories import CATEGORIES
from tonedown.contract.errors import Fatal
from tonedown.contract.settings import Settings
from tonedown.serving import members
from tonedown_lab.corpora.example import Example
from tonedown_lab.training import mix
from tonedown_lab.training.calibrate import calibrate
from tonedown_lab.training.fit import fit
from tonedown_lab.training.loop import Recipe

_LEARNING_RATE = 2e-4  # under half of the first training's, so that the members keep what they know
_EPOCHS = 2
_FEWEST = 20


def tune(examples: list[Example], out: Path, settings: Settings, epochs: float | None, rate: float | None) -> None:
    """Writes a folder that TONEDOWN_MEMBERS can name. A member with a label map of its own is carried over as it is."""
    if len(examples) < _FEWEST or all(e.harmful for e in examples) or not any(e.harmful for e in examples):
        raise Fatal(f"training needs at least {_FEWEST} rows, some harmless and some harmful")
    file, shipped = members.read(settings.members), members.read(None)
    file.rewrite = {kind: weights for kind, weights in file.rewrite.items() if weights != shipped.rewrite.get(kind)}
    trainable = [member for member in file.member if member.adapter and not member.labels]
    if not trainable:
        raise Fatal("no member of TONEDOWN_MEMBERS has an adapter to go on from")
    if any(member.adapter == (out / member.name).resolve() for member in trainable):
        raise Fatal(f"{out} holds the members that training starts from: choose another --out")
    train = [example for example in examples if example.split == "train"]
    taught = [name for name in CATEGORIES if any(example.categories.get(name) for example in train)]

    def draw(rng: random.Random) -> list[Example]:
        return [mix.augment(example, rng) for example in train]

    out.mkdir(parents=True, exist_ok=True)
    for member in trainable:
        recipe = Recipe(member.model, member.revision, rate or _LEARNING_RATE, member.adapter)
        heads = list(dict.fromkeys([*members.heads_of(member.adapter or out), *taught]))
        member.adapter = out / member.name
        fit(recipe, draw, epochs or _EPOCHS, member.adapter, heads)
        member.bias += [0.0] * (len(members.outputs_of(member.adapter)) - len(member.bias))
    dev = [example for example in examples if example.split == "dev"]
    print(f"Calibrating on the {len(dev)} rows that were held out", file=sys.stderr)
    calibrate(file, [member.name for member in trainable], dev, out, settings)
