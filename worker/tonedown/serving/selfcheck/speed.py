"""Time the English members beside the library's pipeline and the device's own limit, and time the generator."""

import time
from collections.abc import Callable, Sequence
from statistics import fmean, median
from typing import Any

import torch
import transformers
from safetensors.torch import load_file

from tonedown.contract.models import generator_request
from tonedown.serving import convert
from tonedown.serving.engines.engine import Engine
from tonedown.serving.engines.generator import Generator
from tonedown.serving.members import Member

_SIZES = (1, 32, 256, 1_024)
_SECONDS = 2.0  # for one round, unless the texts run out
_MOST_CHARS = 120  # of a post that the generator is timed on
_Run = Callable[[list[str]], object]


def _rate(runs: Sequence[_Run], texts: list[str], size: int) -> float:
    started, done = time.perf_counter(), 0
    while done < len(texts) and time.perf_counter() - started < _SECONDS:
        for run in runs:
            run(texts[done : done + size])
        done = min(done + size, len(texts))
    return done / (time.perf_counter() - started)


def pipeline(member: Member, device: str) -> Callable[..., object]:
    """Return the library's pipeline for a member: in fp16 on a GPU, and in fp32 on the CPU."""
    model = convert.classifier(member)[0].to(torch.float32 if device == "cpu" else torch.float16).eval()
    tokenizer = convert.pretrained(transformers.AutoTokenizer, member.model, member.revision)
    loaded = transformers.pipeline("text-classification", model, tokenizer=tokenizer, device=device)
    return lambda texts: loaded(texts, batch_size=len(texts), truncation=True, max_length=512)


def _operations(engine: Engine[Any], texts: Sequence[str]) -> float:
    """Return a text's multiplications and additions in linear layers. The last layer needs keys and values alone."""
    tokens, last = fmean(map(len, engine.tokens(texts))), f".layer.{engine.config['num_hidden_layers'] - 1}."
    weights = load_file(engine.folder / "model.safetensors")
    return sum(
        2 * weight.numel() * (1 if last in name and not name.endswith(("key.weight", "value.weight")) else tokens)
        for name, weight in weights.items()
        if ".layer." in name and weight.dim() == 2
    )


def _matrix_rate(device: str) -> float:
    """Return the operations a second of one large product in the pipeline's precision."""
    size, dtype = (2_048, torch.float32) if device == "cpu" else (8_192, torch.float16)
    square = torch.randn(size, size, device=device, dtype=dtype)
    return 2 * size**3 * max(_rate([lambda _: (square @ square)[0, 0].item()], [""] * 5, 1) for _ in range(3))


def of_members(engines: Sequence[Engine[Any]], members: Sequence[Member], texts: list[str]) -> list[dict[str, object]]:
    """Return the posts a second at each size of batch. Each is the median of three rounds, after one to warm up."""
    device = engines[0].device
    systems: list[list[_Run]] = [[engine.run for engine in engines], [pipeline(member, device) for member in members]]
    share, rows = sum(_operations(engine, texts[:500]) for engine in engines) / _matrix_rate(device), []
    for size in _SIZES[: 2 if device == "cpu" else None]:
        rounds = [[_rate(runs, texts, size) for runs in systems] for _ in range(4)][1:]
        ours, theirs = (median(column) for column in zip(*rounds, strict=True))
        rates: dict[str, object] = {"batch": size, "engine": round(ours), "pipeline": round(theirs)}
        rows.append(rates | {"times the pipeline": ours / theirs, "share of the matrix rate": share * ours})
    return rows


def of_generator(engine: Generator, texts: list[str]) -> list[dict[str, object]]:
    """Return the posts a second that it reads for a refusal, and that it rewrites.

    A random model accepts no draft and never stops early, so it takes several times a trained one's passes to rewrite.
    """
    rows: list[dict[str, object]] = []
    for size in _SIZES[: 2 if engine.device == "cpu" else 3]:
        asked = ([generator_request(text, wanted) for text in texts if len(text) <= _MOST_CHARS] for wanted in (0, 1))
        read, rewritten = (max(_rate([engine.run], requests, size) for _ in range(2)) for requests in asked)
        rows.append({"batch": size, "read": read, "rewritten, at least": rewritten})
    return rows
