"""A sequence classifier's logits for whole texts."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from tonedown.serving.engines import encoder
from tonedown.serving.engines.engine import Engine

_Answer = TypeVar("_Answer")
_GPU_PART = 512
_Logits = Callable[[list[list[int]]], Tensor]


class WholeText(Engine[_Answer]):
    def __init__(self, folder: Path, device: str) -> None:
        super().__init__(folder, device)
        if not encoder.supports(self.config):
            self.precision = self.precision.replace("int8", "fp32")

    @cached_property
    def _forward(self) -> _Logits:
        """Load the forward pass at the first text, which for another language's member may never come."""
        return self._fast_forward() if encoder.supports(self.config) else self._library_forward()

    @cached_property
    def parts(self) -> tuple[encoder.Encode, Callable[[Tensor], Tensor]]:
        """Return the encoder, and the head that turns each text's first row into its logits."""
        encode, head = self.encoder_and_head
        names = ("bert.pooler.dense", "classifier")
        if self.config["model_type"] != "bert":
            names = ("classifier.dense", "classifier.out_proj")
        hidden, out = ((head[f"{name}.weight"], head[f"{name}.bias"]) for name in names)
        return encode, lambda rows: functional.linear(functional.linear(rows.float(), *hidden).tanh(), *out)

    def _fast_forward(self) -> _Logits:
        encode, head = self.parts
        return lambda tokens: head(encode(tokens, True))

    def _library_forward(self) -> _Logits:
        from transformers import AutoModelForSequenceClassification

        model = AutoModelForSequenceClassification.from_pretrained(self.folder, dtype=encoder.dtype_of(self.precision))
        model.to(self.device)

        def logits(tokens: list[list[int]]) -> Tensor:
            rows = [torch.tensor(row, device=self.device) for row in tokens]
            ids = torch.nn.utils.rnn.pad_sequence(rows, True, model.config.pad_token_id or 0)
            mask = torch.nn.utils.rnn.pad_sequence([torch.ones_like(row) for row in rows], True)
            result: Tensor = model(input_ids=ids, attention_mask=mask).logits.float()
            return result

        return logits

    def logits(self, texts: Sequence[str]) -> Tensor:
        # Nothing is read back until the end, so a GPU works on one part while the next is tokenised.
        order: list[int] = []
        results: list[Tensor] = []
        size = len(texts) if self.device == "cpu" else _GPU_PART
        for start in range(0, len(texts), size):
            tokens = self.tokens(texts[start : start + size])
            batches = list(self.batches(tokens))
            order += [start + index for batch in batches for index in batch]
            results += self.run_batches(self._forward, [[tokens[index] for index in batch] for batch in batches])
        logits = torch.cat(results).cpu()[torch.tensor(order).argsort()]
        if not logits.isfinite().all():
            raise ArithmeticError("a score is not a number")
        return logits
