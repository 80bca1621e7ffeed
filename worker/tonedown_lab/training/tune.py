"""Go on training the members on a user's labelled posts, and refuse a result that is worse than the start."""

import random
import sys
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tonedown.app import show
from tonedown.config.settings import Settings
from tonedown.contract.categories import CATEGORIES
from tonedown.contract.errors import Fatal
from tonedown.contract.models import ENGLISH_CODE
from tonedown.detect.decide import Assessment
from tonedown.serving import members
from tonedown.serving.offline import Offline
from tonedown_lab.corpora import labelled, model_made, trained_on
from tonedown_lab.corpora.example import Example
from tonedown_lab.evaluation import suite
from tonedown_lab.training.augment import augment
from tonedown_lab.training.calibrate import calibrate, drop_shipped
from tonedown_lab.training.fit import fit
from tonedown_lab.training.loop import Recipe
from tonedown_lab.training.shipped import folder_of

_LEARNING_RATE = 1e-4  # low, so that the members keep what they know
_EPOCHS = 2
_FEWEST = 20
_REHEARSED = 6  # of our posts for each of the user's
_LEAST_REHEARSED = 400  # posts an epoch
_FOREIGN_SHARE = 0.25
_NAMED = 10


@dataclass(frozen=True)
class Options:
    epochs: float | None = None
    learning_rate: float | None = None
    force: bool = False


def _agreeing(examples: list[Example]) -> list[Example]:
    examples, opposed = labelled.without_contradictions(examples)
    if opposed:
        print(f"Leaving out {len(opposed)} texts whose labels contradict each other:", file=sys.stderr)
        print(*(show.safe(f"  {' '.join(text.split())[:100]}") for text in opposed[:_NAMED]), sep="\n", file=sys.stderr)
    if len(examples) < _FEWEST or all(e.harmful for e in examples) or not any(e.harmful for e in examples):
        raise Fatal(f"training needs at least {_FEWEST} rows, some harmless and some harmful")
    return examples


def _read_by(member: members.Member, file: members.MembersFile, examples: list[Example]) -> list[Example]:
    """Return the examples that the ensemble will hand to this member."""
    if all(other.languages == [ENGLISH_CODE] for other in file.member):
        return [replace(example, language=ENGLISH_CODE) for example in examples]
    return [
        e
        for e in examples
        if (ENGLISH_CODE in member.languages if e.language == ENGLISH_CODE else member.languages != [ENGLISH_CODE])
    ]


def _epoch(own: list[Example], languages: list[str], rng: random.Random) -> list[Example]:
    """Return the user's rows, and more of our written posts, so that the member rehearses what it knew."""
    drawn, count = list(own), max(_REHEARSED * len(own), _LEAST_REHEARSED)
    foreign = [code for code in languages if code != ENGLISH_CODE]
    for codes, share in (([ENGLISH_CODE], 1 - _FOREIGN_SHARE * bool(foreign)), (foreign, _FOREIGN_SHARE)):
        pool = [example for code in codes for example in model_made.written(code) if example.split == "train"]
        drawn += rng.sample(pool, min(round(share * count), len(pool)))
    return [augment(example, rng) for example in rng.sample(drawn, len(drawn))]


def _judged(parts: list[suite.Part], settings: Settings, title: str) -> dict[Example, Assessment]:
    """Assess the suite by the default policy, so that no threshold or term of the user's hides a change."""
    with tempfile.TemporaryDirectory() as scratch:
        plain = {"model_dir": Path(scratch), "policy": None, "cascade": False}
        return suite.judged(parts, Offline(settings.model_copy(update=plain), rewrites=False).detector, title)


def tune(examples: list[Example], out: Path, settings: Settings, options: Options) -> None:
    """Fine-tune the members, and write a folder that TONEDOWN_MEMBERS can name.

    A member with a label map of its own is carried over as it is, and so is one that would read none of the rows.
    """
    examples = _agreeing(examples)
    drop_shipped(file := members.read(settings.members))
    trainable = [one for one in file.member if one.adapter and not one.labels and _read_by(one, file, examples)]
    if not trainable:
        raise Fatal("no member of TONEDOWN_MEMBERS has an adapter to go on from")
    if any(member.adapter == (out / folder_of(member)).resolve() for member in trainable):
        raise Fatal(f"{out} holds the members that training starts from: choose another --out")
    train, dev = ([example for example in examples if example.split == split] for split in ("train", "dev"))
    taught = [name for name in CATEGORIES if any(example.categories.get(name) for example in train)]
    out.mkdir(parents=True, exist_ok=True)
    for member in trainable:
        recipe = Recipe(member.model, member.revision, options.learning_rate or _LEARNING_RATE, member.adapter)
        heads = list(dict.fromkeys([*members.heads_of(member.adapter or out), *taught]))
        member.adapter, draw = out / folder_of(member), partial(_epoch, _read_by(member, file, train), member.languages)
        fit(recipe, draw, options.epochs or _EPOCHS, member.adapter, heads, model_made.WRITTEN)
        member.bias += [0.0] * (len(members.outputs_of(member.adapter)) - len(member.bias))
    trained_on.write(out, examples, settings.members)
    print(f"Calibrating on the {len(dev)} rows that were held out, and comparing before and after", file=sys.stderr)
    draft = out / "unchecked.toml"  # the folder cannot be served until this has its proper name
    (out / members.FILE_NAME).unlink(missing_ok=True)
    calibrate(file, trainable, dev, draft, settings)
    parts = suite.parts(dev, {code for member in file.member for code in member.languages})
    before, after = (
        _judged(parts, settings, "before"),
        _judged(parts, settings.model_copy(update={"members": draft}), "after"),
    )
    tables, fallen = suite.compare(parts, before, after)
    show.tables(tables, False)
    if fallen and not options.force:
        raise Fatal(
            f"training lost over {100 * suite.MOST_FALL:.0f} points, or is worse than chance, on "
            f"{', '.join(fallen)}, so {out} cannot be served: check the labels, or run the same command with --force"
        )
    draft.rename(out / members.FILE_NAME)
