"""The ways to propose a civil sentence, by name. The gate decides; a strategy only proposes."""

from collections.abc import Awaitable, Callable, Container, Sequence
from functools import partial
from typing import NamedTuple

from tonedown.errors import Fatal
from tonedown.models import CONCURRENT, FILL, GENERATOR, MODULAR, SIMILARITY, STYLED, TAGGER, TRANSLATOR, Models
from tonedown.rewrite.sentences import Sentence
from tonedown.rewrite.strategies import backtranslate, delete, edit, fill, generate, neutralize


class Strategy(NamedTuple):
    propose: Callable[[Sequence[Sentence], Models], Awaitable[list[list[str]]]]  # for each sentence, best first
    models: tuple[str, ...] = ()
    free: bool = False  # nothing limits what it writes, so it is checked for what it adds


_ALL = {
    "edit": Strategy(edit.propose),
    "generate": Strategy(generate.propose, (GENERATOR,)),
    "delete": Strategy(delete.propose),
    "backtranslate": Strategy(backtranslate.propose, (TRANSLATOR,), free=True),
    FILL: Strategy(fill.propose, (FILL,), free=True),
    **{name: Strategy(partial(neutralize.propose, name), (name,), free=True) for name in (CONCURRENT, MODULAR, STYLED)},
}
TRAINED = (FILL, CONCURRENT, MODULAR, STYLED)  # by `tonedown reproduce`


def named(names: str) -> dict[str, Strategy]:
    wanted = [name.strip().lower() for name in names.split(",") if name.strip()]
    if not wanted or not _ALL.keys() >= set(wanted):
        raise Fatal(f"TONEDOWN_STRATEGIES: must be names from {', '.join(_ALL)}, with commas between")
    return {name: _ALL[name] for name in wanted}


def models_for(names: str) -> list[str]:
    """What Triton must serve besides the members."""
    return list(
        dict.fromkeys([TAGGER, SIMILARITY, *(m for strategy in named(names).values() for m in strategy.models)])
    )


def lacking(names: str, served: Container[str]) -> str | None:
    """What to tell a user whose Triton does not serve all that these strategies need."""
    for model in (model for model in models_for(names) if model not in served):
        first = f"`tonedown reproduce {model}`, then " if model in TRAINED else ""
        return f"Triton serves no {model}: run {first}`tonedown models build` with these strategies, and restart it"
    return None
