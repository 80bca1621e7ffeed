"""The ways to propose a civil sentence, by name. The gate decides; a strategy only proposes."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from tonedown.errors import Fatal
from tonedown.models import GENERATOR, SIMILARITY, TAGGER, Models
from tonedown.rewrite.sentences import Sentence
from tonedown.rewrite.strategies import delete, edit, generate


class Strategy(NamedTuple):
    propose: Callable[[Sequence[Sentence], Models], Awaitable[list[list[str]]]]  # for each sentence, best first
    models: tuple[str, ...] = ()


_ALL = {
    "edit": Strategy(edit.propose),
    "generate": Strategy(generate.propose, (GENERATOR,)),
    "delete": Strategy(delete.propose),
}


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
