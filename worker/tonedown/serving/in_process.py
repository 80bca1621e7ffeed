"""The models of a built repository, run in this process."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import torch

from tonedown.contract.models import MEMBER_PREFIX, Model
from tonedown.serving.load import load_engine

_Answer = TypeVar("_Answer")


class InProcess:
    def __init__(self, repository: Path, members_only: bool = False) -> None:
        device = "cuda" if torch.cuda.is_available() else "cpu"
        built = repository.glob(f"{MEMBER_PREFIX if members_only else ''}*/1/engine.json")
        self._engines = {path.parents[1].name: load_engine(path.parent, device) for path in built}
        self.versions = {name: engine.version for name, engine in self._engines.items()}

    async def run(self, model: Model[_Answer], texts: Sequence[str]) -> list[_Answer | None]:
        return self._engines[model].run(texts)
