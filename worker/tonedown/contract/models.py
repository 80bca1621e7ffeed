"""The one interface to the models, whether Triton hosts them or this process does."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

MEMBER_PREFIX = "member-"
TAGGER, SIMILARITY, GENERATOR = "tagger", "similarity", "generator"
# For the papers' strategies. The last four are named as their strategies and their experiments are.
TRANSLATOR, FILL, CONCURRENT, MODULAR, STYLED = "translator", "fill", "concurrent", "modular", "styled"
CANARY = "hello"  # a text that every working model can take


def member_model(position: int, name: str) -> str:
    return f"{MEMBER_PREFIX}{position}-{name}"


def member_names(models: Iterable[str]) -> dict[str, str]:
    """Each member's model and its name, in the members file's order."""
    return {model: model.split("-", 2)[2] for model in sorted(models) if model.startswith(MEMBER_PREFIX)}


class Models(Protocol):
    @property
    def versions(self) -> Mapping[str, int]:
        """Each model's name, with a hash of its weights, options and precision."""

    async def run(self, model: str, texts: Sequence[str]) -> list[Any]:
        """One result a text, or None for a text that makes the model fail. Raises `TryAgain`."""
