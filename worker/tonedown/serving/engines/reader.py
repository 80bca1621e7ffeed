"""The model for rules in plain words.

A post alone gives its sentence vector. A rule, a line break and a post give the log odds that the post breaks the rule.
"""

from collections.abc import Sequence

from torch.nn import functional

from tonedown.serving.engines.engine import Engine


def joined(parts: Sequence[list[int]]) -> list[int]:
    """Return the tokens of a post, or of a rule and a post, with a separator between them and one start."""
    return [*parts[0], *(token for part in parts[1:] for token in part[1:])]


class Reader(Engine[list[float]]):
    def _run(self, texts: Sequence[str]) -> list[list[float]]:
        (_, head), split = self.encoder_and_head, [text.split("\n", 1) for text in texts]
        lines = list({line: None for parts in split for line in parts})
        known = dict(zip(lines, self.tokens(lines), strict=True))
        tokens = [joined([known[line] for line in parts])[: self.options["max_tokens"]] for parts in split]
        pooled = self.mean_states(tokens)
        logits = functional.linear(pooled, head["classifier.weight"], head["classifier.bias"])
        vectors, odds = (rows.double().round(decimals=4).tolist() for rows in (functional.normalize(pooled), logits))
        return [odds[at] if len(parts) > 1 else vectors[at] for at, parts in enumerate(split)]
