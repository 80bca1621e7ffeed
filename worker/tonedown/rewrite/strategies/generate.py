"""Let the generator rephrase a sentence, and carry its changes over to the words as they were written."""

from collections.abc import Sequence

from tonedown.contract.models import GENERATOR, Models
from tonedown.rewrite import carry, phrases
from tonedown.rewrite.sentences import Sentence
from tonedown.rewrite.splice import splice
from tonedown.rewrite.strategy import Strategy

_REACH = 1  # words; a change further from any offending one is the generator's taste, or its mistake
_MOST_NEW_WORDS = 4
_MOST_WORDS = 45


def _carried_over(sentence: Sentence, output: str) -> str | None:
    spoken, grammar, known = sentence.spoken, sentence.language.grammar, sentence.language.words.known
    offending = [place for place, index in enumerate(spoken) if sentence.words[index].offends]
    changes: dict[int, str] = {}
    for difference in carry.differences(sentence, output):
        start, end, added = difference
        if not any(start - _REACH <= place < end + _REACH for place in offending):
            continue
        lost = [
            i
            for i in spoken[start:end]
            if not sentence.words[i].offends and sentence.plain[i] not in grammar.small_words
        ]
        invented = [word for word in added if grammar.negation.fullmatch(word) or not (known(word) or "'" in word)]
        if lost or invented or len(added) > _MOST_NEW_WORDS:
            return None
        changes |= carry.changes(sentence, difference)
    # A deletion is the editor's to judge.
    telling = set(" ".join(changes.values()).split()) - grammar.vague_words
    return splice(sentence, changes) if telling else None


def _suits(sentence: Sentence) -> bool:
    """It learned from swearing. Asked to rephrase an insult, it changes the meaning."""
    swearing = set(phrases.find("swearing", sentence)) - set(phrases.find("hopeless", sentence))
    return len(sentence.words) <= _MOST_WORDS and swearing >= set(sentence.offending)


async def propose(sentences: Sequence[Sentence], models: Models) -> list[list[str]]:
    fit = list(filter(_suits, sentences))
    outputs = dict(zip(fit, await models.run(GENERATOR, [carry.source(sentence) for sentence in fit]), strict=True))
    return [[text for output in outputs.get(s) or () if (text := _carried_over(s, output))] for s in sentences]


STRATEGY = Strategy(propose, (GENERATOR,))
