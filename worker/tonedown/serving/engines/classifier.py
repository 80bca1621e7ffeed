"""A member: texts in; out, the calibrated probabilities of the three classes and of the categories that it knows."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from tonedown.contract.categories import CLASSES
from tonedown.serving.engines import encoder
from tonedown.serving.engines.engine import Engine

_GPU_PART = 512
_Logits = Callable[[list[list[int]]], Tensor]
_OF_A_SOFTMAX = {"hate": "hate", "offensive": "insult"}


def _adds_to(outputs: Sequence[str | None], names: Sequence[str]) -> Tensor:
    return torch.tensor([[float(output == name) for name in names] for output in outputs])


class Classifier(Engine[list[Any]]):
    def __init__(self, folder: Path, device: str) -> None:
        super().__init__(folder, device)
        self._logits = self._fast_forward() if encoder.supports(self.config) else self._library_forward()
        classes = self.options["classes"]
        # A repository that the first release built names no categories.
        categories = self.options.get("categories") or [_OF_A_SOFTMAX.get(name) for name in classes]
        self._known = list(dict.fromkeys(filter(None, categories)))
        if set(self._known) <= set(_OF_A_SOFTMAX.values()):  # as in the softmax, a class that it lacks counts as zero
            self._known = list(_OF_A_SOFTMAX.values())
        self._to_class, self._to_category = _adds_to(classes, CLASSES), _adds_to(categories, self._known)
        self._exclusive = torch.tensor([bool(name) and not self.options["multi_label"] for name in classes])
        self._bias = torch.tensor(self.options["bias"])

    def _fast_forward(self) -> _Logits:
        encode, head = self.load_encoder()
        names = ("bert.pooler.dense", "classifier")
        if self.config["model_type"] != "bert":
            names = ("classifier.dense", "classifier.out_proj")
        hidden, out = ((head[f"{name}.weight"], head[f"{name}.bias"]) for name in names)
        return lambda tokens: functional.linear(functional.linear(encode(tokens, True).float(), *hidden).tanh(), *out)

    def _library_forward(self) -> _Logits:
        from transformers import AutoModelForSequenceClassification

        self.precision = self.precision.replace("int8", "fp32")
        model = AutoModelForSequenceClassification.from_pretrained(self.folder, dtype=encoder.dtype_of(self.precision))
        model.to(self.device)

        def logits(tokens: list[list[int]]) -> Tensor:
            rows = [torch.tensor(row, device=self.device) for row in tokens]
            ids = torch.nn.utils.rnn.pad_sequence(rows, True, model.config.pad_token_id or 0)
            mask = torch.nn.utils.rnn.pad_sequence([torch.ones_like(row) for row in rows], True)
            result: Tensor = model(input_ids=ids, attention_mask=mask).logits.float()
            return result

        return logits

    def _run(self, texts: Sequence[str]) -> list[list[Any]]:
        # Nothing is read back until the end, so a GPU works on one part while the next is tokenised.
        order, results, size = [], [], len(texts) if self.device == "cpu" else _GPU_PART
        for start in range(0, len(texts), size):
            tokens = self.tokens(texts[start : start + size])
            for batch in self.batches(tokens):
                order += [start + index for index in batch]
                results.append(self._logits([tokens[index] for index in batch]))
        logits = torch.cat(results).cpu()[torch.tensor(order).argsort()]
        if not logits.isfinite().all():
            raise ArithmeticError("a score is not a number")
        classes, categories = self._scores(logits / self.options["temperature"] + self._bias)
        rows = zip(classes.tolist(), categories.tolist(), strict=True)
        return [[*scores, dict(zip(self._known, more, strict=True))] for scores, more in rows]

    def _scores(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        if not self.options["multi_label"]:
            shares = logits.masked_fill(~self._exclusive, -torch.inf).softmax(dim=1)
            return shares @ self._to_class, shares.where(self._exclusive, logits.sigmoid()) @ self._to_category
        # Independent labels overlap, so each score takes its strongest, and hate counts before offence.
        chances = logits.sigmoid()[:, :, None]
        _, offensive, hate = (chances * self._to_class).amax(dim=1).T
        abusive = torch.maximum(offensive, hate)
        return torch.stack([1 - abusive, abusive - hate, hate], dim=1), (chances * self._to_category).amax(dim=1)
