"""A text-to-text model in CTranslate2: a sentence in, its likeliest few rephrasings out."""

from collections.abc import Sequence
from pathlib import Path

import ctranslate2
import torch

from tonedown.serving.engines.engine import Engine

_BEAMS = 5
_MOST_TOKENS = 112


def translator(folder: Path, device: str, precision: str) -> tuple[ctranslate2.Translator, str]:
    """The model, and the precision that it runs in."""
    place = torch.device(device)
    # T5's activations overflow fp16. CTranslate2 has no bf16 for a CPU, nor for a GPU as old as a T4 or a V100.
    if place.type == "cuda" and "bfloat16" in ctranslate2.get_supported_compute_types("cuda", place.index or 0):
        precision = "bf16"
    elif precision != "int8":
        precision = "fp32"
    model = ctranslate2.Translator(
        str(folder),
        place.type,
        device_index=place.index or 0,
        compute_type={"bf16": "bfloat16", "int8": "int8", "fp32": "float32"}[precision],
        intra_threads=torch.get_num_threads(),
    )
    return model, precision


class Generator(Engine[list[str]]):
    def __init__(self, folder: Path, device: str) -> None:
        super().__init__(folder, device)
        self._model, self.precision = translator(folder, device, self.precision)

    def _source(self, text: str) -> list[str]:
        """A generator from the first release's `train` knows a sentence alone, in lower case."""
        sentence, _, context = text.partition("\n")
        parts = (f" {sentence}", context or None) if self.options.get("context") else (sentence.lower(),)
        tokens: list[str] = self.tokenizer.encode(*parts).tokens
        return tokens

    def _run(self, texts: Sequence[str]) -> list[list[str]]:
        results = self._model.translate_batch(
            [self._source(text) for text in texts],
            max_batch_size=16 if self.device == "cpu" else 256,
            beam_size=_BEAMS,
            num_hypotheses=_BEAMS,
            max_decoding_length=_MOST_TOKENS,
            disable_unk=True,
        )
        return [[self._text(tokens) for tokens in result.hypotheses] for result in results]

    def _text(self, tokens: list[str]) -> str:
        text: str = self.tokenizer.decode([self.tokenizer.token_to_id(token) or 0 for token in tokens])
        return text.strip()
