"""Open a built model with the engine that it names."""

import json
import pkgutil
from pathlib import Path

from tonedown.serving.engine import Engine

_ENGINES = {
    "member": "classifier:Classifier",
    "tagger": "tagger:Tagger",
    "similarity": "similarity:Similarity",
    "generator": "generator:Generator",
}


def load_engine(folder: Path, device: str) -> Engine:
    kind = json.loads((folder / "engine.json").read_bytes())["kind"]
    engine: Engine = pkgutil.resolve_name(f"tonedown.serving.{_ENGINES[kind]}")(folder, device)
    return engine
