"""The model for rules in plain words.

A post alone gives its sentence vector. A rule, a line break and a post give the log odds that the post breaks the rule.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from tonedown.serving.engines.cores import side_by_side
from tonedown.serving.engines.engine import Engine


def joined(parts: Sequence[list[int]]) -> list[int]:
    """Return the tokens of a post, or of a rule and a post, with a separator between them and one start."""
    return [*parts[0], *(token for part in parts[1:] for token in part[1:])]


class Reader(Engine[list[float]]):
    def _run(self, texts: Sequence[str]) -> list[list[float]]:
        (encode, head), split = self.encoder_and_head, [text.split("\n", 1) for text in texts]
        lines = list({line: None for parts in split for line in parts})
        known = dict(zip(lines, self.tokens(lines), strict=True))
        tokens = [joined([known[line] for line in parts])[: self.options["max_tokens"]] for parts in split]

        def means(batch: list[int]) -> Tensor:
            states = encode([tokens[index] for index in batch]).float()
            return torch.stack([rows.mean(dim=0) for rows in states.split([len(tokens[index]) for index in batch])])

        batches = list(self.batches(tokens))
        each = side_by_side if self.device == "cpu" else map
        order = torch.tensor([index for batch in batches for index in batch]).argsort()
        pooled = torch.cat(list(each(means, batches)))[order]
        logits = functional.linear(pooled, head["classifier.weight"], head["classifier.bias"])
        vectors, odds = (rows.double().round(decimals=4).tolist() for rows in (functional.normalize(pooled), logits))
        return [odds[at] if len(parts) > 1 else vectors[at] for at, parts in enumerate(split)]
