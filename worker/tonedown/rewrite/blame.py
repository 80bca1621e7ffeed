"""Find the offending words of a post that the tagger cannot read: those without which the members mind it less."""

import math
from collections.abc import Sequence

import regex

from tonedown.contract.messages import Span
from tonedown.detect.detector import Detector
from tonedown.text.clean import LINK, MENTION, clean_any
from tonedown.text.identify import SENTENCE
from tonedown.text.markup import Page
from tonedown.text.windows import windows

_UNIT = regex.compile(r"(?V1)\p{Han}{1,2}|[\w--\p{Han}]+|\p{Extended_Pictographic}")
_MOST_SENTENCES = 3
_MOST_TRIALS = 16  # for a sentence; a longer one loses several words at a time
_LEAST_DROP = 0.5  # in log odds
_OF_THE_LARGEST = 0.5

_Place = tuple[int, int]


def _odds(score: float) -> float:
    return math.log((score + 1e-4) / (1 - score + 1e-4))


async def _harm(texts: Sequence[str], language: str, detector: Detector) -> list[float]:
    cut = [windows(clean_any(text) or ".", by_letters=True) for text in texts]
    found = iter(await detector.scorer.score([window for parts in cut for window in parts], language))
    return [max([1 - one["scores"]["neutral"] if (one := next(found)) else 0 for _ in parts]) for parts in cut]


def _groups(text: str, start: int, end: int) -> list[_Place]:
    units = [unit.span() for unit in _UNIT.finditer(text, start, end)]
    size = -(-len(units) // _MOST_TRIALS) or 1
    return [(units[first][0], units[first : first + size][-1][1]) for first in range(0, len(units), size)]


async def spans(page: Page, language: str, detector: Detector) -> list[Span]:
    """Where no word stands out, the span is the sentence. Links, mentions and quotations are never blamed."""
    text = page.text
    for start, end in [
        *page.quoted,
        *(found.span() for pattern in (LINK, MENTION) for found in pattern.finditer(text)),
    ]:
        text = text[:start] + " " * (end - start) + text[end:]
    places = [found.span() for found in SENTENCE.finditer(text) if _UNIT.search(found[0])]
    scores = await _harm([text[start:end] for start, end in places], language, detector)
    worst = sorted(zip(scores, places, strict=True), reverse=True)[:_MOST_SENTENCES]
    blamed: list[Span] = []
    for score, (start, end) in (pair for pair in worst if pair is worst[0] or pair[0] >= 0.5):
        groups = _groups(text, start, end)
        without = await _harm([text[start:a] + text[b:end] for a, b in groups], language, detector)
        drops = [_odds(score) - _odds(left) for left in without]
        least = max(_LEAST_DROP, _OF_THE_LARGEST * max(drops))
        chosen = [group for group, drop in zip(groups, drops, strict=True) if drop >= least] or groups
        for a, b in chosen:
            if blamed and blamed[-1]["end"] <= a and not page.text[blamed[-1]["end"] : a].strip():
                blamed[-1]["end"] = b
            else:
                blamed.append({"start": a, "end": b, "score": round(score, 3)})
    return sorted(blamed, key=lambda span: span["start"])
