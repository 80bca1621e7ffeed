"""Tell when a harm is the message itself, so that no wording could make it civil."""

from collections.abc import Collection, Iterable

from tonedown.contract.messages import RefusedFor
from tonedown.detect.detector import Judgement
from tonedown.rewrite.critic import HARMS, Opinion

# Chosen on dev posts. They are low because a veiled threat scores low, while a post that is merely rude scores lower.
_THE_MESSAGE = {"self_harm": 0.1, "threat": 0.1, "sexual": 0.6, "hate": 0.2}  # by the critic
_CLEAR = {"self_harm": 0.06, "threat": 0.06, "sexual": 0.3, "hate": 0.1}  # by the members, whatever the policy allows
_LEAST_NEUTRAL = 0.6


def beyond_wording(triggered: Collection[str], opinions: Iterable[Opinion] = ()) -> RefusedFor | None:
    """Hate is left to the critic: a slur that is thrown in as a swear word triggers it too, and can go."""
    if named := next((name for name in HARMS if name in triggered and name != "hate"), None):
        return named
    found = [(opinion[name], name) for opinion in opinions for name in HARMS if opinion[name] >= _THE_MESSAGE[name]]
    return max(found)[1] if found else None


def left_in(judgement: Judgement) -> RefusedFor | None:
    """The likeliest harm of which a candidate is not clear by a margin."""
    scores = judgement.categories or {}
    left = (name for name in HARMS if name in judgement.triggered or scores.get(name, 0) >= _CLEAR[name])
    return max(left, key=lambda name: scores.get(name, 0), default=None)


def allowed(judgement: Judgement) -> bool:
    """Its language is left out: a sentence of slang may look foreign, which is for the whole post to decide."""
    clear = judgement.scores is not None and judgement.scores["neutral"] >= _LEAST_NEUTRAL
    return clear and not {"hate", "offensive", "borderline", "blocklist"}.intersection(judgement.reasons)
