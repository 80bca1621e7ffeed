"""A trained neutralizer: a sentence in, its likeliest few rewrites out, in lower case."""

import re
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch.nn.utils.rnn import pad_sequence

from tonedown.serving.engines.engine import Engine
from tonedown_papers.engines.network import Network

_BEAMS = 4
_AT_ONCE = 32


@torch.inference_mode()
def neutralize(network: Network, tokenizer: Tokenizer, texts: Sequence[str]) -> list[list[str]]:
    tokens = [
        torch.tensor(encoding.ids, device=network.writable.device) for encoding in tokenizer.encode_batch(list(texts))
    ]
    order = sorted(range(len(texts)), key=lambda index: len(tokens[index]))
    found: dict[int, list[list[int]]] = {}
    for batch in (order[start : start + _AT_ONCE] for start in range(0, len(order), _AT_ONCE)):
        rows = [tokens[index] for index in batch]
        present = pad_sequence([torch.ones_like(row) for row in rows], True)
        found |= zip(batch, network.search(pad_sequence(rows, True), present, _BEAMS), strict=True)
    decoded = (tokenizer.decode_batch(found[index]) for index in range(len(texts)))
    return [[re.sub(r"(?<=\w) ?(['-]) ?(?=\w)", r"\1", text) for text in beams] for beams in decoded]


class Neutralizer(Engine[list[str]]):
    def __init__(self, folder: Path, device: str) -> None:
        super().__init__(folder, device)
        self.precision = "fp32"
        self._network = Network(self.config)
        self._network.load_state_dict(load_file(folder / "model.safetensors"))
        self._network.to(device).eval()

    def _run(self, texts: Sequence[str]) -> list[list[str]]:
        return neutralize(self._network, self.tokenizer, texts)
