"""One layer of BERT or RoBERTa: its weights, and its forward pass in torch."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from tonedown.serving.engines.linear import Linear


class Norm(NamedTuple):
    weight: Tensor
    bias: Tensor
    eps: float

    def __call__(self, rows: Tensor) -> Tensor:
        return functional.layer_norm(rows, self.weight.shape, *self)


class Layer:
    def __init__(self, take: Callable[[str], Tensor], config: dict[str, Any]) -> None:
        def linear(*names: str) -> Linear:
            parts = ([take(f"{name}.{part}") for name in names] for part in ("weight", "bias"))
            weight, bias = (torch.cat(part) if len(part) > 1 else part[0] for part in parts)
            return Linear(weight, bias)

        self.query, self.key_value, self.merge, self.widen, self.narrow = self.linears = (
            linear("attention.self.query"),
            linear("attention.self.key", "attention.self.value"),
            linear("attention.output.dense"),
            linear("intermediate.dense"),
            linear("output.dense"),
        )
        self.norms = [
            Norm(take(f"{name}.weight"), take(f"{name}.bias"), config["layer_norm_eps"])
            for name in ("attention.output.LayerNorm", "output.LayerNorm")
        ]
        self.head_width = config["hidden_size"] // config["num_attention_heads"]  # a pruned layer has fewer heads

    def __call__(self, states: Tensor, grid: Tensor, mask: Tensor | None, real: Tensor, first_only: bool) -> Tensor:
        """Return the states after this layer.

        `states` has a row a token. `grid` gives each text's rows, padded; `real` picks the tokens back out of it.
        """
        query, key_value, merge, widen, narrow = self.linears

        def by_head(rows: Tensor) -> Tensor:
            return rows.view(len(grid), -1, rows.shape[1] // self.head_width, self.head_width).transpose(1, 2)

        def padded(rows: Tensor) -> Tensor:
            return rows if mask is None else rows.index_select(0, grid.view(-1))

        keys, values = by_head(padded(key_value(states))).chunk(2, dim=1)
        if first_only:
            states = states[grid[:, 0]]
        queries = by_head(query(states) if first_only else padded(query(states)))
        seen = (
            functional.scaled_dot_product_attention(queries, keys, values, mask)
            .transpose(1, 2)
            .flatten(2)
            .flatten(0, 1)
        )
        if mask is not None and not first_only:
            seen = seen.index_select(0, real)
        states = self.norms[0](merge(seen).add_(states))
        return self.norms[1](narrow(functional.gelu(widen(states))).add_(states))
