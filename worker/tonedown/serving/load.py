"""Open a built model with the engine that it names."""

import json
import pkgutil
from pathlib import Path

from tonedown.serving.engine import Engine

_ENGINES = {
    "member": "serving.classifier:Classifier",
    "tagger": "serving.tagger:Tagger",
    "similarity": "serving.similarity:Similarity",
    "generator": "serving.generator:Generator",
    "translator": "training.papers.served.translator:Translator",
    "filler": "training.papers.served.filler:Filler",
    "neutralizer": "training.papers.served.neutralizer:Neutralizer",
}


def load_engine(folder: Path, device: str) -> Engine:
    kind = json.loads((folder / "engine.json").read_bytes())["kind"]
    engine: Engine = pkgutil.resolve_name(f"tonedown.{_ENGINES[kind]}")(folder, device)
    return engine
