"""A rewrite strategy: say "friend" in place of each offending word."""

from collections.abc import Sequence

from tonedown.contract.models import Models
from tonedown.rewrite.sentences import Sentence
from tonedown.rewrite.splice import splice
from tonedown.rewrite.strategy import Strategy


async def propose(sentences: Sequence[Sentence], models: Models) -> list[list[str]]:
    return [[splice(sentence, dict.fromkeys(sentence.offending, "friend"))] for sentence in sentences]


STRATEGY = Strategy(propose)
