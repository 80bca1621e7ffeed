"""BERT's and RoBERTa's forward pass, for inference only.

It differs from the library's in ways that save time: padding never reaches a matrix product, the products can run
in int8, a classifier's last layer handles one token, and it does not import transformers.
"""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, Protocol

import numpy
import torch
from torch import Tensor

from tonedown.serving.engines.graphs import PADDING, Graphs, upload
from tonedown.serving.engines.layer import Layer, Norm
from tonedown.serving.engines.linear import Linear, observed

MODEL_TYPES = ("bert", "roberta", "xlm-roberta")
_DTYPES = {"fp16": torch.float16, "bf16": torch.bfloat16, "fp32": torch.float32, "int8": torch.float32}
_Layout = tuple[Tensor, Tensor | None, Tensor]  # a layer's `grid`, `mask` and `real`


class Encode(Protocol):
    def __call__(self, texts: Sequence[list[int]], first_only: bool = False) -> Tensor:
        """Return a row for each token of each text in turn, or for each text's first token."""


def supports(config: dict[str, Any]) -> bool:
    usual = config.get("position_embedding_type", "absolute") == "absolute" and not config.get("is_decoder")
    return config.get("model_type") in MODEL_TYPES and config.get("hidden_act") == "gelu" and usual


def dtype_of(precision: str) -> torch.dtype:
    return _DTYPES[precision]


class Encoder:
    def __init__(self, config: dict[str, Any], weights: dict[str, Tensor], device: str, precision: str) -> None:
        prefix = next(name for name in weights if name.endswith("word_embeddings.weight")).split("embeddings.")[0]

        def under(folder: str) -> Callable[[str], Tensor]:
            return lambda name: weights[f"{prefix}{folder}.{name}"].to(device, dtype_of(precision))

        embedding = under("embeddings")
        self._words = weights[f"{prefix}embeddings.word_embeddings.weight"].to(device)
        first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
        self._places = embedding("position_embeddings.weight")[first_position:]
        self._places = self._places + embedding("token_type_embeddings.weight")[0]
        self._norm = Norm(embedding("LayerNorm.weight"), embedding("LayerNorm.bias"), config["layer_norm_eps"])
        self._layers = [Layer(under(f"encoder.layer.{n}"), config) for n in range(config["num_hidden_layers"])]
        self._device = device
        self._graphs = None if device == "cpu" else Graphs(self._first_of_padded, device, len(self._places))

    def _observe(self, sample: Sequence[list[int]]) -> list[Linear]:
        """Run the sample, which shows which of each product's inputs hold outliers, and return the products."""
        linears = [linear for layer in self._layers for linear in layer.linears]
        with observed(linears):
            self(sample)
        return linears

    def quantise(self, sample: Sequence[list[int]]) -> None:
        """Go over to int8."""
        for linear in self._observe(sample):
            linear.quantise()

    def compiled(self, sample: Sequence[list[int]]) -> Encode:
        """Return the same in int8 and in OpenVINO."""
        from tonedown.serving.engines.compiled import Compiled

        self._observe(sample)
        return Compiled(self._words, self._places, self._norm, self._layers)

    def _embedded(self, tokens: Tensor, places: Tensor) -> Tensor:
        return self._norm(self._places[places].add_(self._words[tokens]))

    def _through(self, states: Tensor, layout: _Layout, first_only: bool, depths: slice = slice(None)) -> Tensor:
        for layer in self._layers[depths]:
            states = layer(states, *layout, first_only and layer is self._layers[-1])
        return states

    def _first_of_padded(self, table: Tensor) -> Tensor:
        rows = torch.arange(table.numel(), device=table.device)
        states = self._embedded(table.view(-1).clamp_min(0), rows % table.shape[1])
        return self._through(states, (rows.view_as(table), (table != PADDING)[:, None, None, :], rows), True)

    def _laid_out(self, texts: Sequence[list[int]]) -> tuple[Tensor, Tensor, _Layout]:
        """Return the tokens, each one's place in its text, and their layout, all in one copy to the device."""
        lengths = numpy.fromiter(map(len, texts), numpy.int64)
        columns = numpy.arange(lengths.max())
        present = columns < lengths[:, None]
        parts = (
            numpy.fromiter(chain.from_iterable(texts), numpy.int64),
            present.nonzero()[1],
            ((lengths.cumsum() - lengths)[:, None] + columns * present).ravel(),
            present.ravel(),
            numpy.flatnonzero(present),
        )
        ids, places, grid, mask, real = upload(numpy.concatenate(parts), self._device).split([*map(len, parts)])
        padding = None if present.all() else mask.view(len(texts), 1, 1, -1).bool()
        return ids, places, (grid.view(len(texts), -1), padding, real)

    def after_each_layer(self, texts: Sequence[list[int]]) -> list[Tensor]:
        """Return each layer's states, for distillation: a row a token, but after the last layer a row a text."""
        tokens, places, layout = self._laid_out(texts)
        states = [self._embedded(tokens, places)]
        for depth in range(len(self._layers)):
            states.append(self._through(states[-1], layout, True, slice(depth, depth + 1)))
        return states[1:]

    def __call__(self, texts: Sequence[list[int]], first_only: bool = False) -> Tensor:
        if first_only and self._graphs and (shape := self._graphs.shape(texts)):
            return self._graphs(texts, shape)
        tokens, places, layout = self._laid_out(texts)
        return self._through(self._embedded(tokens, places), layout, first_only)
