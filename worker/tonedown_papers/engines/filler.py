"""Word vectors that fill a gap. A gap is a line of three parts with tabs between: before, the word, after."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import normalize

from tonedown.serving.engines.engine import Engine

_BEST = 3


class Vectors:
    """`tensors` holds word2vec's `input` and `output`, and `civil`: the way from the abusive seeds to the others."""

    def __init__(self, words: list[str], window: int, tensors: dict[str, Tensor]) -> None:
        self._words, self._window, self._tensors = words, window, tensors
        self._rows = {word: row for row, word in enumerate(words)}
        self._units = normalize(tensors["input"], dim=1)

    def _best(self, scores: Tensor) -> list[str]:
        return [self._words[row] for row in scores.topk(min(_BEST, len(scores))).indices.tolist()]

    def _around(self, before: str, after: str) -> list[int]:
        left, right = ([self._rows[word] for word in side.split() if word in self._rows] for side in (before, after))
        return left[-self._window :] + right[: self._window]

    def cbow(self, before: str, word: str, after: str) -> list[str]:
        """The words that the model expects between these. It cannot see order, so it would also offer these."""
        if not (rows := self._around(before, after)):
            return []
        # Negative sampling learns a word's odds against noise; the noise's own odds turn that into a probability.
        scores = self._tensors["output"] @ self._tensors["input"][rows].mean(dim=0) + self._tensors["noise"]
        scores[rows] = -torch.inf
        return self._best(scores)

    def arithmetic(self, before: str, word: str, after: str) -> list[str]:
        """The other words nearest to word + civil - abusive."""
        if word not in self._rows:
            return []
        scores = self._units @ (self._units[self._rows[word]] + self._tensors["civil"])
        scores[self._rows[word]] = -torch.inf
        return self._best(scores)

    def nearest(self, before: str, word: str, after: str) -> list[str]:
        """The words nearest to the window's mean, with the word still in it."""
        rows = self._around(before, after) + ([self._rows[word]] if word in self._rows else [])
        return self._best(self._units @ self._tensors["input"][rows].mean(dim=0)) if rows else []


class Filler(Engine[list[list[str]]]):
    def __init__(self, folder: Path, device: str) -> None:
        super().__init__(folder, device)
        self.precision = "fp32"
        self._vectors = Vectors(self.config["words"], self.config["window"], load_file(folder / "model.safetensors"))

    def _run(self, texts: Sequence[str]) -> list[list[list[str]]]:
        gaps = [f"{text}\t\t".split("\t")[:3] for text in texts]
        return [[self._vectors.cbow(*gap), self._vectors.arithmetic(*gap)] for gap in gaps]
