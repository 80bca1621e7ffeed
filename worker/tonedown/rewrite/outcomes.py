"""The two ways in which a rewrite ends."""

import re

from tonedown.contract.messages import Edit, Outcome, Refusal, RefusedFor, Span
from tonedown.detect.detector import Judgement
from tonedown.text.language import Language

_MOST_SPANS = 200


def refused(reason: Refusal, spans: list[Span], refused_for: RefusedFor | None = None) -> Outcome:
    return {
        "status": "no_safe_rewrite",
        "reason": reason,
        "refused_for": refused_for,
        "suggestion": None,
        "edits": [],
        "spans": spans[:_MOST_SPANS],
        "strategy": None,
        "scores": None,
        "similarity": None,
    }


def refuse_unread(text: str, reason: Refusal, language: Language) -> Outcome:
    """No model runs, so the spans come from the lexicon."""
    words = ((found, language.lexicon.scores.get(found[0].lower(), 0)) for found in re.finditer(r"\w+", text))
    return refused(reason, [{"start": w.start(), "end": w.end(), "score": score} for w, score in words if score > 0.8])


def suggested(
    text: str, edits: list[Edit], spans: list[Span], strategy: str, judgement: Judgement, similarity: float
) -> Outcome:
    return {
        "status": "suggested",
        "reason": None,
        "refused_for": None,
        "suggestion": text,
        "edits": edits,
        "spans": spans[:_MOST_SPANS],
        "strategy": strategy,
        "scores": judgement.scores,
        "similarity": similarity,
    }
