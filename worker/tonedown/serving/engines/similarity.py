"""Closeness in meaning: two texts with a line break between them in, the cosine of their embeddings out."""

from collections.abc import Sequence

from torch.nn import functional

from tonedown.serving.engines.engine import Engine


class Similarity(Engine[float]):
    def _run(self, texts: Sequence[str]) -> list[float]:
        pairs = [text.partition("\n")[::2] for text in texts]
        row = {text: index for index, text in enumerate({text: None for pair in pairs for text in pair})}
        means = self.mean_states(self.tokens(list(row)))
        first, second = (means[[row[text] for text in side]] for side in zip(*pairs, strict=True))
        return [round(cosine, 3) for cosine in functional.cosine_similarity(first, second).tolist()]
