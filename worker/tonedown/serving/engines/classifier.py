"""A member: texts in; out, the calibrated probabilities of the three classes and of the categories that it knows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from tonedown.contract.categories import CLASSES
from tonedown.serving.engines.whole_text import WholeText

_OF_A_SOFTMAX = {"hate": "hate", "offensive": "insult"}


def _adds_to(outputs: Sequence[str | None], names: Sequence[str]) -> Tensor:
    return torch.tensor([[float(output == name) for name in names] for output in outputs])


class Classifier(WholeText[list[Any]]):
    def __init__(self, folder: Path, device: str) -> None:
        super().__init__(folder, device)
        classes = self.options["classes"]
        # A repository that the first release built names no categories.
        categories = self.options.get("categories") or [_OF_A_SOFTMAX.get(name) for name in classes]
        self._known = list(dict.fromkeys(filter(None, categories)))
        if set(self._known) <= set(_OF_A_SOFTMAX.values()):  # as in the softmax, a class that it lacks counts as zero
            self._known = list(_OF_A_SOFTMAX.values())
        self._to_class, self._to_category = _adds_to(classes, CLASSES), _adds_to(categories, self._known)
        self._exclusive = torch.tensor([bool(name) and not self.options["multi_label"] for name in classes])
        self._bias = torch.tensor(self.options["bias"])

    def _run(self, texts: Sequence[str]) -> list[list[Any]]:
        classes, categories = self._scores(self.logits(texts) / self.options["temperature"] + self._bias)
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
