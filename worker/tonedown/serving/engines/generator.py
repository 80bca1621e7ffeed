"""A text-to-text model in CTranslate2: a sentence in, its likeliest few rephrasings out."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import ctranslate2
import torch

from tonedown.serving.engines.engine import Engine

_BEAMS = 5
_MOST_TOKENS = 112
# In log probability, and chosen on dev posts. The model's own doubt tells a poor rephrasing as well as the critic does.
_LEAST_LIKELY = -3.0
_BEHIND_THE_BEST = 1.5


def nearest_precision(device: str, wanted: str) -> str:
    place = torch.device(device)
    # T5's activations overflow fp16. CTranslate2 has no bf16 for a CPU, nor for a GPU as old as a T4 or a V100.
    if place.type == "cuda" and "bfloat16" in ctranslate2.get_supported_compute_types("cuda", place.index or 0):
        return "bf16"
    return wanted if wanted == "int8" else "fp32"


def translator(folder: Path, device: str, precision: str) -> ctranslate2.Translator:
    place = torch.device(device)
    return ctranslate2.Translator(
        str(folder),
        place.type,
        device_index=place.index or 0,
        compute_type={"bf16": "bfloat16", "int8": "int8", "fp32": "float32"}[precision],
        intra_threads=torch.get_num_threads(),
    )


def _likely(beams: Sequence[tuple[str, float]]) -> list[str]:
    least = max(_LEAST_LIKELY, *(score - _BEHIND_THE_BEST for _, score in beams))
    return [text for text, score in beams if score >= least]


class Generator(Engine[list[str]]):
    def __init__(self, folder: Path, device: str) -> None:
        super().__init__(folder, device)
        self.precision = nearest_precision(device, self.precision)

    @cached_property
    def _model(self) -> ctranslate2.Translator:
        """Loaded at the first text, which never comes if edits mend every post."""
        return translator(self.folder, self.device, self.precision)

    def _source(self, text: str) -> list[str]:
        """A generator from the first release's `train` knows a sentence alone, in lower case."""
        sentence, _, context = text.partition("\n")
        parts = (f" {sentence}", context or None) if self.options.get("context") else (sentence.lower(),)
        tokens: list[str] = self.tokenizer.encode(*parts).tokens
        return tokens

    def _beams(self, texts: Sequence[str]) -> list[list[tuple[str, float]]]:
        results = self._model.translate_batch(
            [self._source(text) for text in texts],
            max_batch_size=16 if self.device == "cpu" else 256,
            beam_size=_BEAMS,
            num_hypotheses=_BEAMS,
            max_decoding_length=_MOST_TOKENS,
            disable_unk=True,
            length_penalty=0 if self.options.get("context") else 1,  # the first release's ranks by the mean
            return_scores=True,
        )
        return [list(zip(map(self._text, result.hypotheses), result.scores, strict=True)) for result in results]

    def _run(self, texts: Sequence[str]) -> list[list[str]]:
        return [_likely(beams) for beams in self._beams(texts)]

    def _text(self, tokens: list[str]) -> str:
        text: str = self.tokenizer.decode([self.tokenizer.token_to_id(token) or 0 for token in tokens])
        return text.strip()
