"""A flagged post in another language: its spans, and a suggestion if some strategy writes that language.

The critic reads English alone, so here a candidate must keep most of the post's letters, and its language.
"""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher

from tonedown.contract.messages import Outcome, Span
from tonedown.contract.models import Models
from tonedown.detect.detector import Detector
from tonedown.rewrite import blame, diff, fidelity, harm
from tonedown.rewrite.critic import HARMS
from tonedown.rewrite.gate import Gate
from tonedown.rewrite.outcomes import refused, suggested
from tonedown.rewrite.sentences import Sentence
from tonedown.rewrite.strategy import Strategy
from tonedown.text.identify import identify
from tonedown.text.markup import Page

_LEAST_KEPT = 0.6
_LONGEST = 1_000  # characters


def language_of(page: Page, detector: Detector) -> str | None:
    """That of the writer's own words, unless it is the one that the tagger, the generator and the critic know."""
    guess = identify(page.own(" "), detector.language)
    home = guess.read_as == detector.language.code or not (guess.code or detector.scorer.multilingual)
    return None if home else guess.read_as


def _close(page: Page, new: str, detector: Detector) -> bool:
    old, home = page.text, detector.language
    changed = diff.edits_between(old, new)
    return (
        fidelity.keeps_parts(Sentence(old, home), Sentence(new, home))
        and SequenceMatcher(None, old, new, autojunk=False).ratio() >= _LEAST_KEPT
        and identify(new, home).code in (None, language_of(page, detector))
        and not any(start < edit["end"] and edit["start"] < end for edit in changed for start, end in page.quoted)
    )


async def _checked(page: Page, new: str, spans: list[Span], name: str, gate: Gate) -> Outcome:
    pair = page.text, new
    (refusal,), (judgement,), (cosine,) = (
        await gate.check([pair]),
        await gate.judge([new]),
        await gate.similarity([pair]),
    )
    if refusal or not harm.clear(judgement):
        return refused(refusal or "still_flagged", spans)
    return suggested(new, diff.edits_between(*pair), spans, name, judgement, cosine)


async def rewrite(
    pages: Sequence[Page], strategies: Mapping[str, Strategy], detector: Detector, gate: Gate, models: Models
) -> dict[str, Outcome]:
    able = {name: strategy for name, strategy in strategies.items() if strategy.any_language}
    outcomes, waiting = {}, []
    for page, verdict in zip(pages, await detector.judge([page.text for page in pages]), strict=True):
        language = language_of(page, detector) or detector.language.code
        spans = await blame.spans(page, language, detector)
        if not able or language not in detector.scorer.languages:
            outcomes[page.text] = refused("still_flagged", spans, "language")
        elif set(HARMS).intersection(verdict.triggered):
            outcomes[page.text] = refused("message_is_the_harm", spans, harm.beyond_wording(verdict) or "hate")
        else:
            outcomes[page.text] = refused("too_long" if len(page.text) > _LONGEST else "meaning_lost", spans)
            waiting += [page] if len(page.text) <= _LONGEST else []
    for name, strategy in able.items():
        waiting = [page for page in waiting if not outcomes[page.text]["suggestion"]]
        asked = [Sentence(page.text, detector.language) for page in waiting]
        for page, texts in zip(waiting, await strategy.propose(asked, models) if asked else [], strict=True):
            spans = outcomes[page.text]["spans"]
            if texts is None:
                outcomes[page.text] = refused("timeout", spans)
            elif close := [text for text in texts if _close(page, text, detector)]:
                outcomes[page.text] = await _checked(page, close[0], spans, name, gate)
    return outcomes
