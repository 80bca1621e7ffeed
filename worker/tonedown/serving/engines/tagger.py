"""The word tagger: a cleaned sentence in, a `WordTag` for each word out."""

from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path

from tokenizers import Encoding
from torch.nn import functional

from tonedown.contract.models import WordTag
from tonedown.rewrite.tags import KEEP, WORD
from tonedown.serving.engines.engine import Engine

_LEAST = 0.03  # an edit that is less likely is not reported


def first_tokens(text: str, encoding: Encoding, shift: int) -> list[int]:
    """Return the token at which each word starts. `shift` characters went before the text."""
    ends = [end - shift for _, end in encoding.offsets[1:-1]]
    return [1 + bisect_right(ends, word.start()) for word in WORD.finditer(text)]


class Tagger(Engine[list[WordTag]]):
    def __init__(self, folder: Path, device: str) -> None:
        super().__init__(folder, device)
        labels = [self.config["id2label"][str(index)] for index in range(len(self.config["id2label"]))]
        self._edits = labels[labels.index(KEEP) :]

    def _run(self, texts: Sequence[str]) -> list[list[WordTag]]:
        (encode, head), prefix = self.encoder_and_head, self.options["prefix"]
        encodings = self.tokenizer.encode_batch([prefix + text for text in texts])
        tokens = [encoding.ids for encoding in encodings]
        results: list[list[WordTag]] = [[] for _ in texts]
        for batch in self.batches(tokens):
            states = encode([tokens[index] for index in batch]).float()
            logits = functional.linear(states, head["classifier.weight"], head["classifier.bias"]).cpu()
            for index, rows in zip(batch, logits.split([len(tokens[index]) for index in batch]), strict=True):
                words = rows[first_tokens(texts[index], encodings[index], len(prefix))]
                chances, columns = words[:, -len(self._edits) :].softmax(dim=1).topk(min(4, len(self._edits)))
                tags = zip(words[:, 0].sigmoid().tolist(), columns.tolist(), chances.tolist(), strict=True)
                results[index] = [
                    {"offends": round(offends, 3), "edits": self._named(*edits)} for offends, *edits in tags
                ]
        return results

    def _named(self, columns: list[int], chances: list[float]) -> dict[str, float]:
        return {
            self._edits[c]: round(chance, 3) for c, chance in zip(columns, chances, strict=True) if chance >= _LEAST
        }
