"""Compare each engine on a device with the same engine in fp32 on the CPU."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from tonedown.serving.engines.decoder import Segment
from tonedown.serving.engines.engine import Engine
from tonedown.serving.engines.generator import Generator
from tonedown.serving.engines.whole_text import WholeText
from tonedown.serving.load import load_engine

# Of the distance between an engine's outputs and the exact ones, as a share of how much those vary between inputs.
# Random weights give nearly the same scores for every text, so a limit on the scores themselves could not fail.
TOLERANCE = {"fp16": 0.1, "bf16": 0.5, "int8": 0.5, "fp32": 0.001}
_ALONE = 4  # texts that run one at a time too, which on a GPU takes the path of CUDA graphs


def _decoded(engine: Generator, tokens: Sequence[list[int]]) -> Tensor:
    """Return the log probabilities along some texts that share a cache, and then along two branches of each."""
    cache, texts = engine.decoder.new_cache(), tokens[:_ALONE]
    starts = [cache.queue(Segment(cache.opening_slots, own, len(own))) for own in texts]
    first = engine.decoder([cache])
    for own, start in zip(texts, starts, strict=True):
        for back in (0, 1):
            cache.queue(Segment([*cache.opening_slots, *range(start, start + len(own) - back)], own[:2], 2))
    return torch.cat([first, engine.decoder([cache])])


@torch.inference_mode()
def _outputs(engine: Engine[Any], texts: Sequence[str]) -> Tensor:
    if isinstance(engine, Generator):
        return _decoded(engine, engine.tokens(texts))
    if isinstance(engine, WholeText):
        return torch.cat([engine.logits(texts), *(engine.logits([text]) for text in texts[:_ALONE])])
    return engine.encoder_and_head[0](engine.tokens(texts))


def compare(folder: Path, device: str, texts: Sequence[str]) -> dict[str, object]:
    """Return a row that says whether the built model is right on the device, and answers through its own interface."""
    engine, exact = load_engine(folder, device), load_engine(folder, "cpu")
    exact.precision, exact.compiles = "fp32", False
    found, wanted = (_outputs(one, texts).float().cpu() for one in (engine, exact))
    error = ((found - wanted).norm() / (wanted - wanted.mean(dim=0)).norm()).item()
    answers = None not in engine.run([f"1\n{texts[0][:20]}"])  # a form that every engine takes
    right = answers and error < TOLERANCE[engine.precision]
    return {"model": folder.parent.name, "precision": engine.precision, "error": error, "right": right}
