"""Closeness in meaning: two texts with a line break between them in, the cosine of their embeddings out."""

from collections.abc import Sequence

import torch
from torch.nn import functional

from tonedown.serving.engines.engine import Engine


class Similarity(Engine[float]):
    def _run(self, texts: Sequence[str]) -> list[float]:
        encode, _ = self.encoder_and_head
        pairs = [text.partition("\n")[::2] for text in texts]
        row = {text: index for index, text in enumerate({text: None for pair in pairs for text in pair})}
        tokens = self.tokens(list(row))
        means = torch.empty(len(tokens), self.config["hidden_size"])
        for batch in self.batches(tokens):
            states = encode([tokens[index] for index in batch]).float().cpu()
            means[batch] = torch.stack([rows.mean(dim=0) for rows in states.split([len(tokens[i]) for i in batch])])
        first, second = (means[[row[text] for text in side]] for side in zip(*pairs, strict=True))
        return [round(cosine, 3) for cosine in functional.cosine_similarity(first, second).tolist()]
