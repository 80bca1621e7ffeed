"""Both members on a GPU, with random weights of the real shapes. Needs no download and no server."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import torch
import transformers

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from harness.shapes import SHAPES, random_member, texts

from tonedown.serving.load import load_engine

_POSTS = 8_192


def _rate(runs: list[Callable[[list[str]], object]], size: int) -> int:
    rates = []
    for seed in range(4):  # the first warms up
        posts, started = texts(min(_POSTS, 64 * size), seed), time.perf_counter()
        for start in range(0, len(posts), size):
            for run in runs:
                run(posts[start : start + size])
        rates.append(len(posts) / (time.perf_counter() - started))
    return round(median(rates[1:]))


def _pipeline(folder: Path) -> Callable[[list[str]], object]:
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"), pad_token="w1")
    loaded = transformers.pipeline("text-classification", str(folder), tokenizer=tokenizer, dtype=torch.half, device=0)
    return lambda batch: loaded(batch, batch_size=len(batch))


def main() -> None:
    if not torch.cuda.is_available():
        print("skipped: there is no GPU")
        return
    with tempfile.TemporaryDirectory() as scratch:
        folders = [random_member(Path(scratch, name), "roberta", shape, "fp32") for name, shape in SHAPES.items()]
        engines, pipelines = [load_engine(folder, "cuda:0") for folder in folders], list(map(_pipeline, folders))
        sample = texts(512)
        for folder, engine in zip(folders, engines, strict=True):
            gap = torch.tensor(engine.run(sample)) - torch.tensor(load_engine(folder, "cpu").run(sample))
            print(f"{folder.name}: largest difference from fp32 on the CPU {gap.abs().max():.4f}")
        print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}: posts a second through both members")
        for size in (1, 32, 256, 1_024):
            ours, theirs = _rate([engine.run for engine in engines], size), _rate(pipelines, size)
            print(f"batch {size:>5}: engine {ours:>6}, transformers.pipeline in fp16 {theirs:>6}")


if __name__ == "__main__":
    main()
