"""The critic: one of `rewrite/critic.py`'s questions in, the chance of each of its outputs out."""

from collections.abc import Sequence

from tonedown.serving.engines.whole_text import WholeText


class Critic(WholeText[dict[str, float]]):
    def _run(self, texts: Sequence[str]) -> list[dict[str, float]]:
        names = [self.config["id2label"][str(index)] for index in range(len(self.config["id2label"]))]
        rows = self.logits(texts).sigmoid().tolist()
        return [{name: round(chance, 4) for name, chance in zip(names, row, strict=True)} for row in rows]
