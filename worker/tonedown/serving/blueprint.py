"""How one model of the repository is made, and a hash of what goes into it."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from tonedown.contract.digest import file_digest
from tonedown.contract.errors import Fatal
from tonedown.contract.models import EXITS, EXITS_FILE
from tonedown.serving.members import Weights


class Blueprint(NamedTuple):
    kind: str  # the engine that runs it
    template: str  # its folder in triton_models
    origin: str  # what to tell the user that it is built from
    inputs: object  # all that decides what `write` writes, as JSON
    write: Callable[[Path], dict[str, Any]]  # fills a folder, and returns the engine's options


def _contents(folder: Path) -> list[str]:
    suffixes = (".json", ".safetensors", ".bin", ".txt", ".model", ".spm")
    return [file_digest(path) for path in sorted(folder.iterdir()) if path.suffix in suffixes]


def fingerprint(weights: Weights) -> list[object]:
    """Contents and not paths, so that every machine gives the same models the same version."""
    if weights.adapter and not (weights.adapter / "adapter_model.safetensors").exists():
        raise Fatal(f"{weights.adapter} holds no adapter_model.safetensors")
    folder = Path(weights.model)
    model = _contents(folder) if folder.is_absolute() and folder.is_dir() else weights.model
    return [model, weights.adapter and _contents(weights.adapter), weights.model_dump(exclude={"model", "adapter"})]


def exits_of(adapter: Path) -> Path:
    """Where its early exits are, if it has any. The name ties them to its weights: training makes them useless."""
    return adapter / f"exits-{file_digest(adapter / 'adapter_model.safetensors')[:12]}.safetensors"


def standard(kind: str, weights: Weights, early_exit: bool = False) -> Blueprint:
    """For the product's own kinds."""
    inputs = fingerprint(weights)
    exits = [path] if early_exit and weights.adapter and (path := exits_of(weights.adapter)).exists() else []

    def write(folder: Path) -> dict[str, Any]:
        from tonedown.serving.convert import convert, declare  # slow to import, and seldom needed

        for path in exits:
            shutil.copyfile(path, folder / EXITS_FILE)
            declare(folder, EXITS, "true")
        return convert(kind, weights, folder)

    return Blueprint(kind, kind, weights.model, [*inputs, *(path.name for path in exits)], write)
