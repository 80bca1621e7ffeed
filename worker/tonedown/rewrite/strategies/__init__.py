"""The ways to propose a civil sentence, by name. Other packages add theirs in the group `tonedown.strategies`."""

from collections.abc import Container
from pkgutil import resolve_name

from tonedown.contract import plugins
from tonedown.contract.errors import Fatal
from tonedown.contract.models import SIMILARITY, TAGGER
from tonedown.rewrite.strategy import Strategy

_BUILT_IN = {
    "edit": "tonedown.rewrite.strategies.edit:STRATEGY",
    "generate": "tonedown.rewrite.strategies.generate:STRATEGY",
    "delete": "tonedown.rewrite.strategies.delete:STRATEGY",
}
_GATE_MODELS: tuple[str, ...] = (TAGGER, SIMILARITY)


def named(names: str) -> dict[str, Strategy]:
    known = _BUILT_IN | plugins.installed("strategies")
    wanted = [name.strip().lower() for name in names.split(",") if name.strip()]
    if not wanted or not known.keys() >= set(wanted):
        raise Fatal(f"TONEDOWN_STRATEGIES: must be names from {', '.join(known)}, with commas between")
    return {name: resolve_name(known[name]) for name in wanted}


def models_for(names: str) -> dict[str, str]:
    """What Triton must serve besides the members, each with the command that trains it, if it does not ship."""
    added = {model: strategy.trained_by for strategy in named(names).values() for model in strategy.models}
    return dict.fromkeys(_GATE_MODELS, "") | added


def lacking(names: str, served: Container[str]) -> str | None:
    """What to tell a user whose Triton does not serve all that these strategies need."""
    for model, command in models_for(names).items():
        if model not in served:
            steps = f"`{command}`, then `tonedown models build`" if command else "`tonedown models build`"
            return f"Triton serves no {model}: run {steps} with these strategies, and restart it"
    return None
