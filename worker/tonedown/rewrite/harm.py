"""Tell when hate, a threat or abuse is the message itself, so that no wording could make it civil."""

from collections.abc import Sequence

from tonedown.contract.messages import ClassScores, RefusedFor
from tonedown.rewrite.sentences import Sentence
from tonedown.text.language import Language

_HATE_ABOUT_GROUP = 0.15  # a hate score that is too high for a text which names a group
_HATE_WITH_CONTEMPT = 0.25  # for one with a rude name for a class of people, or with sexual talk
_HATE_ALONE = 0.5
_BEYOND_WORDING: tuple[RefusedFor, ...] = ("self_harm", "threat", "sexual")


def beyond_wording(triggered: Sequence[str]) -> RefusedFor | None:
    """A category that politer words would only disguise."""
    return next((name for name in _BEYOND_WORDING if name in triggered), None)


def only_abuse(sentence: Sentence) -> bool:
    spoken = [word for word in sentence.words if word.spoken]
    return bool(sentence.offending) and all(
        word.offends or word.plain in sentence.language.harm.no_point for word in spoken
    )


def _outline(sentence: Sentence) -> str:
    """The words in lower case, with § for each rude one."""
    words = (word for word in sentence.words if word.spoken or word.plain == "@user")
    return " ".join(
        "§" if word.offends and word.plain in sentence.language.lexicon.scores else word.plain for word in words
    )


def threatens(sentence: Sentence) -> bool:
    return bool(sentence.language.harm.threat.search(_outline(sentence).replace("_", " ")))


def hateful(sentences: Sequence[Sentence], scores: ClassScores, language: Language) -> bool:
    """Hate is the message where it is about a group, or where there is no rude word to explain the score."""
    text = " ".join(word for sentence in sentences for word in sentence.plain).replace("_", " ")
    if language.harm.group.search(text):
        return scores["hate"] >= _HATE_ABOUT_GROUP
    if language.harm.demeaning.search(text):
        return scores["hate"] >= _HATE_WITH_CONTEMPT
    rude = language.lexicon.scores.keys() & text.split() or language.harm.slur.search(text)
    return scores["hate"] >= _HATE_ALONE and not rude
