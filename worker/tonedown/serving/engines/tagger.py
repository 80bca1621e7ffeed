"""The word tagger: a cleaned sentence in, a `Tag` for each word and for its end out."""

from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tokenizers import Encoding
from torch.nn import functional

from tonedown.rewrite.tags import WORD
from tonedown.serving.engines.engine import Engine

_LEAST = 0.03  # an edit that is less likely is not reported


def first_tokens(text: str, encoding: Encoding, shift: int) -> list[int]:
    """The token where each word starts, then the closing one. `shift` characters went before the text."""
    ends = [end - shift for _, end in encoding.offsets[1:-1]]
    return [1 + bisect_right(ends, word.start()) for word in WORD.finditer(text)] + [len(encoding) - 1]


class Tagger(Engine[list[list[Any]]]):
    def __init__(self, folder: Path, device: str) -> None:
        super().__init__(folder, device)
        self._encode, head = self.load_encoder()
        self._head = head["classifier.weight"], head["classifier.bias"]
        self._edits = [self.config["id2label"][str(index)] for index in range(2, len(self._head[1]))]

    def _run(self, texts: Sequence[str]) -> list[Any]:
        prefix = self.options["prefix"]
        encodings = self.tokenizer.encode_batch([prefix + text for text in texts])
        tokens = [encoding.ids for encoding in encodings]
        results: list[Any] = [None] * len(texts)
        for batch in self.batches(tokens):
            logits = functional.linear(self._encode([tokens[index] for index in batch]).float(), *self._head).cpu()
            for index, rows in zip(batch, logits.split([len(tokens[index]) for index in batch]), strict=True):
                words = rows[first_tokens(texts[index], encodings[index], len(prefix))]
                chances, columns = words[:, 2:].softmax(dim=1).topk(min(4, len(self._edits)))
                results[index] = [
                    [round(offends, 3), round(broken, 3), self._named(*edits)]
                    for (offends, broken), *edits in zip(
                        words[:, :2].sigmoid().tolist(), columns.tolist(), chances.tolist(), strict=True
                    )
                ]
        return results

    def _named(self, columns: list[int], chances: list[float]) -> dict[str, float]:
        return {
            self._edits[c]: round(chance, 3) for c, chance in zip(columns, chances, strict=True) if chance >= _LEAST
        }
