"""Fill each offending word's place from word vectors: by CBOW's best guess, then by arithmetic's, then their next."""

from collections.abc import Sequence

from tonedown.models import FILL, Models
from tonedown.rewrite.sentences import Sentence
from tonedown.rewrite.splice import splice


def _gap(sentence: Sentence, index: int) -> str:
    kept = [other for other in sentence.spoken if not sentence.words[other].offends]
    before, after = [other for other in kept if other < index], [other for other in kept if other > index]
    return "\t".join(" ".join(sentence.plain[other] for other in part) for part in (before, [index], after))


def _candidates(sentence: Sentence, answers: dict[int, list[list[str]]]) -> list[str]:
    """Where a method has no word to offer, the gap is closed."""
    return [
        splice(sentence, {index: "".join(own[method][rank : rank + 1]) for index, own in answers.items()})
        for rank in range(2)
        for method in range(2)
    ]


async def propose(sentences: Sequence[Sentence], models: Models) -> list[list[str]]:
    answers = iter(await models.run(FILL, [_gap(s, index) for s in sentences for index in s.offending]))
    return [_candidates(s, {index: next(answers) or [[], []] for index in s.offending}) for s in sentences]
