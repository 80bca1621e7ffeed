"""Llama's forward pass, for inference only.

It differs from the library's in ways that save time. No padding reaches a matrix product, the products can run in
int8, and several texts share one key-value cache, in which each token attends to its own ancestors alone.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy
import torch
from torch import Tensor
from torch.nn import functional

from tonedown.serving.engines import int8
from tonedown.serving.engines.encoder import dtype_of
from tonedown.serving.engines.graphs import upload
from tonedown.serving.engines.linear import Linear, observed
from tonedown.serving.engines.packing import width_for

_PRODUCTS = ("query_key_value", "merge", "gate_up", "down")
_SPARE_SLOTS = 128


class Segment(NamedTuple):
    """New tokens that continue the text whose tokens are in the slots `after` of a cache."""

    after: list[int]
    tokens: list[int]
    scored: int  # for how many of the tokens, from the last, the next token's probabilities are wanted


class KeyValueCache:
    """A slot for each token that has been run for one post or several. Slots are given in order, and never freed."""

    def __init__(self, opening: Tensor) -> None:
        self._table, self._used = opening, opening.shape[3]  # [layer, key or value, head, slot, width]
        self.opening_slots = list(range(self._used))
        self.queued: list[Segment] = []

    def queue(self, segment: Segment) -> int:
        """Give the segment's tokens the next slots, and return the first. The decoder's next pass runs them."""
        self.queued.append(segment)
        self._used += len(segment.tokens)
        return self._used - len(segment.tokens)

    def start_pass(self) -> Tensor:
        """Make room for the queued tokens, empty the queue, and return their additive attention mask."""
        if (lacking := self._used - self._table.shape[3]) > 0:
            self._table = functional.pad(self._table, (0, 0, 0, lacking + _SPARE_SLOTS))
        count, row = sum(len(segment.tokens) for segment in self.queued), 0
        visible = numpy.zeros((count, width_for(self._used)), bool)  # a GPU copies a mask whose rows are not aligned
        for after, tokens, _ in self.queued:
            rows = visible[row : row + len(tokens)]
            rows[:, after] = True
            rows[:, self._used - count + row :][:, : len(tokens)] = numpy.tri(len(tokens), dtype=bool)
            row += len(tokens)
        self.queued = []
        return torch.from_numpy(visible).to(self._table.device).to(self._table.dtype).log_()[:, : self._used]

    def attend(self, depth: int, queries: Tensor, keys_values: Tensor, mask: Tensor) -> Tensor:
        """Store the newest tokens' keys and values, and return what they attend to, a row a token.

        `queries` is [shared head, head, token, width], since a GPU's fused kernel takes no `enable_gqa` with a mask.
        """
        table = self._table[depth, :, :, : self._used]
        table[:, :, self._used - len(mask) :] = keys_values
        keys, values = table[:, :, None].expand(-1, -1, queries.shape[1], -1, -1)
        return functional.scaled_dot_product_attention(queries, keys, values, mask).permute(2, 0, 1, 3)


class Decoder:
    """A Llama model, from weights as `convert` writes them."""

    def __init__(self, config: dict[str, Any], weights: dict[str, Tensor], device: str, precision: str) -> None:
        self._device, self._dtype, self._epsilon = device, dtype_of(precision), config["rms_norm_eps"]

        def linear(name: str) -> Linear:
            if precision == "int8":
                return Linear(weights[name], kernel=int8.for_few_rows())
            return Linear(weights[name].to(device, self._dtype))

        depths = range(config["num_hidden_layers"])
        self._layers = [[linear(f"{depth}.{name}") for name in _PRODUCTS] for depth in depths]
        self._head, self._embeddings = linear("head"), weights.get("embeddings", weights["head"]).to(device)
        self._norms, self._frequencies = (weights[name].to(device, torch.float32) for name in ("norms", "frequencies"))
        self._opening = weights["opening"].to(device, self._dtype)
        self._heads, self._shared_heads = config["num_attention_heads"], config["num_key_value_heads"]

    def new_cache(self) -> KeyValueCache:
        """Return a cache that holds the prompt's opening."""
        return KeyValueCache(self._opening)

    def quantise(self, sample: list[int]) -> None:
        """Go over to int8. The sample shows which of each product's inputs hold outliers."""
        linears, cache = [self._head, *(linear for layer in self._layers for linear in layer)], self.new_cache()
        cache.queue(Segment(cache.opening_slots, sample, len(sample)))
        with observed(linears):
            self([cache])
        for linear in linears:
            linear.quantise()

    def _normalised(self, states: Tensor, index: int) -> Tensor:
        return functional.rms_norm(states, states.shape[1:], self._norms[index], self._epsilon).to(self._dtype)

    def __call__(self, caches: Sequence[KeyValueCache]) -> Tensor:
        """Run the caches' queued segments, and return the next token's log probabilities after each scored token."""
        rows = [
            (token, len(segment.after) + index, index >= len(segment.tokens) - segment.scored)
            for cache in caches
            for segment in cache.queued
            for index, token in enumerate(segment.tokens)
        ]
        masks = {cache: cache.start_pass() for cache in caches}
        sizes = [len(mask) for mask in masks.values()]
        tokens, places, scored = upload(numpy.array(rows), self._device).T
        angles = places[:, None, None] * self._frequencies
        cosines = angles.cos().repeat(1, 1, 2).to(self._dtype)
        sines = torch.cat([-angles.sin(), angles.sin()], dim=2).to(self._dtype)
        states = self._embeddings[tokens].float()  # the residual stream stays in fp32, where it cannot overflow
        for depth, (query_key_value, merge, gate_up, down) in enumerate(self._layers):
            heads = query_key_value(self._normalised(states, 2 * depth)).view(len(rows), -1, sines.shape[2])
            rotated = heads[:, : self._heads + self._shared_heads]
            rotated.copy_(rotated * cosines + rotated.roll(sines.shape[2] // 2, 2) * sines)
            queries = heads[:, : self._heads].unflatten(1, (self._shared_heads, -1)).permute(1, 2, 0, 3)
            keys_values = heads[:, self._heads :].unflatten(1, (2, -1)).permute(1, 2, 0, 3)
            parts = zip(masks.items(), queries.split(sizes, dim=2), keys_values.split(sizes, dim=2), strict=True)
            seen = [cache.attend(depth, asking, own, mask) for (cache, mask), asking, own in parts]
            states += merge(torch.cat(seen).flatten(1))
            gate, up = gate_up(self._normalised(states, 2 * depth + 1)).chunk(2, dim=1)
            states += down(functional.silu(gate).mul_(up))
        return self._head(self._normalised(states[scored.bool()], -1)).float().log_softmax(dim=1)
