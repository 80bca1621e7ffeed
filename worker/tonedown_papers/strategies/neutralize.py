"""`concurrent`, `modular` and `styled`: a trained model writes the sentence anew."""

from collections.abc import Sequence

from tonedown.models import Models
from tonedown.rewrite import carry
from tonedown.rewrite.sentences import Sentence


async def propose(model: str, sentences: Sequence[Sentence], models: Models) -> list[list[str]]:
    outputs = await models.run(model, [carry.source(sentence) for sentence in sentences])
    return [
        [carry.carried_over(sentence, output) for output in own or ()]
        for sentence, own in zip(sentences, outputs, strict=True)
    ]
