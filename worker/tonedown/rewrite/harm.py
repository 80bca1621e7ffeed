"""Tell when a harm is the message itself, so that no wording could make it civil."""

import math
from collections.abc import Iterable, Mapping

from tonedown.contract.messages import RefusedFor
from tonedown.detect.detector import Judgement
from tonedown.rewrite.critic import HARMS, Opinion

# Chosen on dev posts. They are low because a veiled threat scores low, while a post that is merely rude scores lower.
_THE_MESSAGE = {"self_harm": 0.1, "threat": 0.1, "sexual": 0.4, "hate": 0.3}
_CLEAR = {"self_harm": 0.03, "threat": 0.03, "sexual": 0.3, "hate": 0.15}  # whatever the policy allows
_LEAST_NEUTRAL = 0.6


def beyond_wording(verdict: Judgement, opinions: Iterable[Opinion] = ()) -> RefusedFor | None:
    """Hate needs the critic's word: a slur that is thrown in as a swear word triggers it too, and can go."""
    if named := next((name for name in HARMS if name in verdict.triggered and name != "hate"), None):
        return named
    scores = verdict.categories or {}
    # Each errs on other posts, so the critic and the members count by their geometric mean.
    agreed = ((math.sqrt(one[name] * scores.get(name, one[name])), name) for one in opinions for name in HARMS)
    found = [(score, name) for score, name in agreed if score >= _THE_MESSAGE[name]]
    return max(found)[1] if found else None


def left_in(judgement: Judgement, least: Mapping[str, float] = _THE_MESSAGE) -> RefusedFor | None:
    """The likeliest harm that the members find in a candidate."""
    scores = judgement.categories or {}
    left = (name for name in HARMS if name in judgement.triggered or scores.get(name, 0) >= least[name])
    return max(left, key=lambda name: scores.get(name, 0), default=None)


def clear(judgement: Judgement) -> bool:
    """For the whole post alone, so that the search cannot try wordings until one slips under the margin."""
    return judgement.decision == "allow" and not left_in(judgement, _CLEAR)


def allowed(judgement: Judgement) -> bool:
    """Its language is left out: a sentence of slang may look foreign, which is for the whole post to decide."""
    neutral = judgement.scores is not None and judgement.scores["neutral"] >= _LEAST_NEUTRAL
    return neutral and not {"hate", "offensive", "borderline", "blocklist"}.intersection(judgement.reasons)
