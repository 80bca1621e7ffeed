"""Llama's forward pass, for inference only.

It differs from the library's in ways that save time. No padding reaches a matrix product, the products can run in
int8, and a post's candidates share one key-value cache, in which each token attends to its own ancestors alone.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from tonedown.serving.engines import int8
from tonedown.serving.engines.encoder import dtype_of
from tonedown.serving.engines.linear import Linear, observed

_PRODUCTS = ("query_key_value", "merge", "gate_up", "down")
_SPARE_SLOTS = 128


class Segment(NamedTuple):
    """New tokens that continue the text whose tokens are in the slots `after` of a cache."""

    after: list[int]
    tokens: list[int]
    scored: int  # for how many of the tokens, from the last, the next token's probabilities are wanted


class KeyValueCache:
    """A slot for each token that has been run for one post. Slots are given out in order, and never freed."""

    def __init__(self, opening: Tensor) -> None:
        self.table, self.used = opening, opening.shape[3]  # [layer, key or value, head, slot, width]

    def add(self, segments: Sequence[Segment]) -> Tensor:
        """Give the segments' tokens the next slots, and return their attention mask."""
        count = sum(len(segment.tokens) for segment in segments)
        if (lacking := self.used + count - self.table.shape[3]) > 0:
            self.table = functional.pad(self.table, (0, 0, 0, lacking + _SPARE_SLOTS))
        mask, row = torch.full((count, self.used + count), -torch.inf), 0
        for after, tokens, _ in segments:
            rows = mask[row : row + len(tokens)]
            rows[:, after] = 0
            rows[:, self.used + row :][:, : len(tokens)].triu_(1)
            row += len(tokens)
        self.used += count
        return mask.to(self.table)

    def attend(self, depth: int, queries: Tensor, keys_values: Tensor, mask: Tensor) -> Tensor:
        """Store the newest tokens' keys and values, and return what they attend to, as [token, head, width]."""
        table = self.table[depth, :, :, : self.used]
        table[:, :, self.used - len(mask) :] = keys_values
        attended = functional.scaled_dot_product_attention(queries, table[:1], table[1:], mask, enable_gqa=True)
        return attended[0].transpose(0, 1)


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
        with observed(linears):
            self({cache: [Segment(list(range(cache.used)), sample, len(sample))]})
        for linear in linears:
            linear.quantise()

    def _normalised(self, states: Tensor, index: int) -> Tensor:
        return functional.rms_norm(states, states.shape[1:], self._norms[index], self._epsilon).to(self._dtype)

    def __call__(self, work: dict[KeyValueCache, list[Segment]]) -> Tensor:
        """Return the next token's log probabilities after each scored token, in the order of the segments."""
        masks = {cache: cache.add(segments) for cache, segments in work.items()}
        sizes = [len(mask) for mask in masks.values()]
        rows = [
            (token, len(segment.after) + index, index >= len(segment.tokens) - segment.scored)
            for segments in work.values()
            for segment in segments
            for index, token in enumerate(segment.tokens)
        ]
        tokens, places, scored = torch.tensor(rows, device=self._device).T
        angles = places[:, None, None] * self._frequencies
        cosines = angles.cos().repeat(1, 1, 2).to(self._dtype)
        sines = torch.cat([-angles.sin(), angles.sin()], dim=2).to(self._dtype)
        states = self._embeddings[tokens].float()  # the residual stream stays in fp32, where it cannot overflow
        for depth, (query_key_value, merge, gate_up, down) in enumerate(self._layers):
            heads = query_key_value(self._normalised(states, 2 * depth)).view(len(rows), -1, sines.shape[2])
            rotated = heads[:, : self._heads + self._shared_heads]
            rotated.copy_(rotated * cosines + rotated.roll(sines.shape[2] // 2, 2) * sines)
            queries = heads[None, :, : self._heads].transpose(1, 2).split(sizes, dim=2)
            keys_values = heads[:, self._heads :].unflatten(1, (2, -1)).permute(1, 2, 0, 3).split(sizes, dim=2)
            parts = zip(masks.items(), queries, keys_values, strict=True)
            seen = [cache.attend(depth, asking, own, mask) for (cache, mask), asking, own in parts]
            states += merge(torch.cat(seen).flatten(1))
            gate, up = gate_up(self._normalised(states, 2 * depth + 1)).chunk(2, dim=1)
            states += down(functional.silu(gate).mul_(up))
        return self._head(self._normalised(states[scored.bool()], -1)).float().log_softmax(dim=1)
