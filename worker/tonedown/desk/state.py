"""Derive a post's state from its verdicts and rulings. The order in which they arrived makes no difference."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import orjson

from tonedown.behaviour import copies
from tonedown.config.settings import Settings
from tonedown.contract.digest import digest
from tonedown.contract.feedback import Feedback
from tonedown.desk.tables import FILTERS
from tonedown.history import stored
from tonedown.history.erasures import known_at, subject
from tonedown.history.feedback import FeedbackIndex, Matched
from tonedown.history.stored import Message
from tonedown.history.urgency import ORDINARY, needs_a_moderator, urgency_of

# A post waits if it is in review, or is flagged for something urgent, and no moderator has allowed or removed it.
State = Literal["waiting", "flagged", "removed", "restored", "allowed"]
# The row of a post whose verdicts are awaited.
BLANK = {"state": "allowed", "urgency": ORDINARY, "since": 0, "signature": None, "body": None, **dict.fromkeys(FILTERS)}


class Facts(NamedTuple):
    """What is stored about one post."""

    verdicts: list[Message]
    rewrites: list[Message]
    rulings: list[tuple[int, Feedback]]  # each after its timestamp


def filter_value(name: str, value: str | None) -> str | None:
    """Return what the column of that name holds for a value."""
    if not value:
        return None
    return subject("author", value) if name == "author" else digest(value.casefold() if name == "channel" else value)


def _rulings(facts: Facts, settings: Settings) -> Sequence[Matched]:
    if not (facts.rulings and facts.verdicts):
        return []
    index = FeedbackIndex(facts.rulings, settings)
    index.add(stored.oldest_first(facts.verdicts))
    return sorted(index.match().rulings, key=lambda matched: matched.timestamp)


def _is_like_a_removed_version(signature: bytes, rulings: Sequence[Matched], settings: Settings) -> bool:
    """An author must not bring back a post that a moderator removed by adding a full stop to it."""
    removed = (matched.verdicts[0] for matched in rulings if matched.feedback.decision == "flag" and matched.verdicts)
    texts = (text for verdict in removed for text in stored.texts_of(verdict, settings).values())
    return any(copies.are_alike(signature, copies.signature(text)) for text in texts)


def _state(verdict: Message, decision: str, ruled: bool) -> State:
    if decision == "review" or (not ruled and needs_a_moderator(verdict)):
        return "waiting"
    if decision == "flag":
        return "removed" if ruled else "flagged"
    return "restored" if ruled else "allowed"


def _body(verdict: Mapping[str, Any], decision: str, ruling: Matched | None, announced: bool) -> bytes:
    feedback = ruling.feedback if ruling else None
    outcome = {
        "id": verdict["id"],
        "verdict_id": verdict["verdict_id"],
        "decision": decision,
        "by": "moderator" if feedback else "model",
        "moderator": feedback.moderator if feedback else None,
        "rule": verdict["rule"],
    }
    ruled = ruling and {"at": ruling.timestamp, "note": ruling.feedback.note, "ruling_id": ruling.feedback.ruling_id}
    return orjson.dumps({"outcome": outcome, "ruling": ruled, "announced": announced})


def derive(facts: Facts, announced: bool, settings: Settings) -> dict[str, Any]:
    """Return the post's row. Its outcome is `announced` from when it is first held or ruled on."""
    rulings = _rulings(facts, settings)
    announced = announced or bool(rulings) or any(verdict["decision"] != "allow" for verdict in facts.verdicts)
    if facts.verdicts:
        verdict = stored.oldest_first(facts.verdicts)[-1]
        ruling = next((matched for matched in reversed(rulings) if verdict in matched.verdicts), None)
        urgency, since = urgency_of(verdict), int(known_at(verdict))
    elif facts.rulings and (last := max(reversed(facts.rulings), key=itemgetter(0)))[1].id:
        # Kafka has no verdict for it any more, or never had one. So the last word stands, even if it is an undo.
        ruling = Matched(last[1], [], last[0])
        verdict = {"id": ruling.feedback.id, "verdict_id": ruling.feedback.verdict_id, "rule": None}
        urgency, since, announced = ORDINARY, ruling.timestamp, True
    else:
        return BLANK
    decision = (ruling and ruling.feedback.decision) or verdict["decision"]
    texts = [*stored.texts_of(verdict, settings).values()] or [
        rewrite["text"] for rewrite in facts.rewrites if rewrite["verdict_id"] == verdict["verdict_id"]
    ]
    signature = copies.signature(texts[0]) if texts else None
    if decision == "allow" and not ruling and signature and _is_like_a_removed_version(signature, rulings, settings):
        decision = "review"
    return {
        "state": _state(verdict, decision, bool(ruling)),
        "urgency": urgency,
        "since": since,
        "signature": signature,
        "body": _body(verdict, decision, ruling, announced),
        **{name: filter_value(name, verdict.get(name)) for name in FILTERS},
    }
