"""Delete the offending words, and nothing cleverer."""

from collections.abc import Sequence

from tonedown.models import Models
from tonedown.rewrite.sentences import Sentence
from tonedown.rewrite.splice import splice


async def propose(sentences: Sequence[Sentence], models: Models) -> list[list[str]]:
    return [[splice(sentence, dict.fromkeys(sentence.offending, ""))] for sentence in sentences]
