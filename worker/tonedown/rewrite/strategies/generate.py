"""Let the generator rephrase a sentence."""

from collections.abc import Sequence

from tonedown.contract.models import GENERATOR, Models
from tonedown.rewrite.masked import Masked, names_in
from tonedown.rewrite.sentences import Sentence
from tonedown.rewrite.strategy import Strategy


async def propose(sentences: Sequence[Sentence], models: Models) -> list[list[str]]:
    masked = [Masked(sentence, names_in(sentence)) for sentence in sentences]
    asked = [f"{one.text}\n{sentence.context}" for one, sentence in zip(masked, sentences, strict=True)]
    answers = zip(masked, await models.run(GENERATOR, asked), strict=True)
    return [[text for output in outputs or () if (text := one.restored(output))] for one, outputs in answers]


STRATEGY = Strategy(propose, (GENERATOR,))
