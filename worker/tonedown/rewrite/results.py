"""The two ways in which a rewrite ends."""

import re

from tonedown.contract.messages import MOST_ALTERNATIVES, Refusal, RefusedFor, Span, TextRewrite
from tonedown.rewrite.post import Candidate
from tonedown.text.language import Language

_MAX_SPANS = 200


def refused(reason: Refusal, spans: list[Span], refused_for: RefusedFor | None = None) -> TextRewrite:
    return {
        "status": "no_safe_rewrite",
        "reason": reason,
        "refused_for": refused_for,
        "suggestion": None,
        "edits": [],
        "spans": spans[:_MAX_SPANS],
        "strategy": None,
        "scores": None,
        "similarity": None,
        "confidence": None,
        "alternatives": [],
    }


def listed_words(text: str, language: Language) -> list[Span]:
    """Return the spans of the words that the lexicon is sure of."""
    words = ((match, language.lexicon.scores.get(match[0].lower(), 0)) for match in re.finditer(r"\w+", text))
    return [{"start": word.start(), "end": word.end(), "score": score} for word, score in words if score > 0.8]


def refuse_unread(text: str, reason: Refusal, language: Language) -> TextRewrite:
    """Return a refusal without running any model."""
    return refused(reason, listed_words(text, language))


def suggested(ranked: list[Candidate], spans: list[Span]) -> TextRewrite:
    """Suggest the first candidate. One that differs from a better one only in case or punctuation is no alternative."""
    distinct: dict[tuple[str, ...], Candidate] = {}
    for candidate in ranked:
        distinct.setdefault(tuple(re.findall(r"\w+", candidate.text.lower())), candidate)
    best, *others = list(distinct.values())[: 1 + MOST_ALTERNATIVES]
    return {
        "status": "suggested",
        "reason": None,
        "refused_for": None,
        "suggestion": best.text,
        "edits": best.edits,
        "spans": spans[:_MAX_SPANS],
        "strategy": best.strategy,
        "scores": best.scores,
        "similarity": best.similarity,
        "confidence": best.confidence,
        "alternatives": [{"suggestion": alt.text, "edits": alt.edits, "confidence": alt.confidence} for alt in others],
    }
