"""Early exits: after some layers a small probe reads a text, and answers for the member if it is surely harmless."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from tonedown.serving.engines.encoder import Encoder

MOST_TOKENS = 40  # a longer text runs all layers: it has room to hide a harmful sentence from a probe
_WIDTH = 128


class Probe(nn.Module):
    """Texts' rows in. Out, for each text, a guess at the member's logits, and last its doubt: below zero, it stops."""

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.token, self.text = nn.Linear(width, _WIDTH), nn.Linear(2 * _WIDTH, _WIDTH)
        self.answer = nn.Linear(_WIDTH, outputs + 1)

    def forward(self, rows: Tensor, lengths: Sequence[int]) -> Tensor:
        # The maximum lets one word among many raise the doubt.
        found, counts = functional.gelu(self.token(rows.float())), torch.tensor(lengths)
        pooled = torch.cat([torch.segment_reduce(found, how, lengths=counts) for how in ("max", "mean")], dim=1)
        result: Tensor = self.answer(functional.gelu(self.text(pooled)))
        return result


def load(path: Path) -> dict[int, Probe]:
    """By the number of layers before each, in order."""
    weights = load_file(path)
    depths = sorted({int(name.split(".")[0]) for name in weights})
    probes = {n: Probe(weights[f"{n}.token.weight"].shape[1], len(weights[f"{n}.answer.bias"]) - 1) for n in depths}
    nn.ModuleDict({str(depth): probe for depth, probe in probes.items()}).load_state_dict(weights)
    return probes


def logits(
    tokens: Sequence[list[int]],
    in_full: Sequence[bool],
    encoder: Encoder,
    head: Callable[[Tensor], Tensor],
    probes: Mapping[int, Callable[[Tensor, Sequence[int]], Tensor]],
    batches: Callable[[Sequence[Sized]], Iterable[list[int]]],
) -> Tensor:
    """The texts that go on are batched anew at each exit, so that the products stay large."""
    answers: dict[int, Tensor] = {}
    going = list(enumerate(encoder.embedded(tokens)))
    for start, stop in zip([0, *probes], [*probes, None], strict=True):
        waiting, going = going, []
        for batch in batches([rows for _, rows in waiting]) if waiting else ():
            indices, texts = zip(*(waiting[place] for place in batch), strict=True)
            states, lengths = encoder.advanced(texts, start, stop), [*map(len, texts)]
            if stop is None:
                answers |= zip(indices, head(states), strict=True)
                continue
            for index, rows, said in zip(indices, states.split(lengths), probes[stop](states, lengths), strict=True):
                if said[-1] < 0 and len(rows) <= MOST_TOKENS and not in_full[index]:
                    answers[index] = said[:-1]
                else:
                    going.append((index, rows))
    return torch.stack([answers[index] for index in range(len(tokens))])
