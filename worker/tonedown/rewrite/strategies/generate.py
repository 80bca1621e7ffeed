"""Let the generator rephrase a sentence, and carry its changes over to the words as they were written."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from tonedown.detect import words as dictionary
from tonedown.models import GENERATOR, Models
from tonedown.rewrite import phrases
from tonedown.rewrite.fidelity import NEGATION, SMALL_WORDS
from tonedown.rewrite.sentences import Sentence
from tonedown.rewrite.splice import splice
from tonedown.rewrite.tags import WORD

_REACH = 1  # words; a change further from any offending one is the generator's taste, or its mistake
_MOST_NEW_WORDS = 4
_MOST_WORDS = 45


def _source(sentence: Sentence) -> str:
    """In the form that the generator was trained on, and without what it must not touch."""
    text, done = "", 0
    for word in sentence.words:
        if not word.protected:
            text += (" " if word.start > done or word.spoken else "") + word.plain.replace("_", " ")
        done = word.end
    return text.strip()


def _carried_over(sentence: Sentence, output: str) -> str | None:
    spoken = [index for index, word in enumerate(sentence.words) if word.spoken]
    old = [sentence.plain[index] for index in spoken]
    new = [found[0] for found in WORD.finditer(output) if found[0][0].isalnum()]
    offending = [place for place, index in enumerate(spoken) if sentence.words[index].offends]
    changes: dict[int, str] = {}
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        added = new[new_start:new_end]
        if kind == "equal" or not any(start - _REACH <= place < end + _REACH for place in offending):
            continue
        lost = [i for i in spoken[start:end] if not sentence.words[i].offends and sentence.plain[i] not in SMALL_WORDS]
        invented = [word for word in added if NEGATION.fullmatch(word) or not (dictionary.known(word) or "'" in word)]
        if lost or invented or len(added) > _MOST_NEW_WORDS:
            return None
        if kind == "insert":
            start, end, added = (start - 1, end, [old[start - 1], *added]) if start else (0, 1, [*added, old[0]])
        changes |= dict.fromkeys(spoken[start:end], "") | {spoken[start]: " ".join(added)}
    # A deletion is the editor's to judge, and a pronoun or "bad" is what the generator says when it has no idea.
    telling = set(" ".join(changes.values()).split()) - SMALL_WORDS - {"bad", "things"}
    return splice(sentence, changes) if telling else None


def _suits(sentence: Sentence) -> bool:
    """It learned from swearing. Asked to rephrase an insult, it changes the meaning."""
    swearing = set(phrases.find("swearing", sentence)) - set(phrases.find("hopeless", sentence))
    return len(sentence.words) <= _MOST_WORDS and swearing >= set(sentence.offending)


async def propose(sentences: Sequence[Sentence], models: Models) -> list[list[str]]:
    fit = list(filter(_suits, sentences))
    outputs = dict(zip(fit, await models.run(GENERATOR, [_source(sentence) for sentence in fit]), strict=True))
    return [[text for output in outputs.get(s) or () if (text := _carried_over(s, output))] for s in sentences]
