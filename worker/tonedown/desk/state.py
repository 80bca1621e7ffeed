"""Derive a post's state from its verdicts and rulings. The order in which they arrived makes no difference."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import orjson

from tonedown.behaviour import copies
from tonedown.config.settings import Settings
from tonedown.contract.categories import PERSONAL_INFO
from tonedown.contract.digest import digest
from tonedown.contract.feedback import Feedback
from tonedown.desk.tables import FILTERS
from tonedown.history import stored
from tonedown.history.erasures import known_at, subject
from tonedown.history.feedback import FeedbackIndex, Matched
from tonedown.history.stored import Message

# A post waits if it is in review, or is flagged for something urgent, and no moderator has allowed or removed it.
State = Literal["waiting", "flagged", "removed", "restored", "allowed"]
_URGENCIES = {"self_harm": 0, "threat": 1, PERSONAL_INFO: 1}
ORDINARY = 2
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


def _urgency(verdict: Message) -> int:
    fired = (rule for field in (verdict, *verdict.get("other_fields", {}).values()) for rule in field["fired"])
    return min(
        (_URGENCIES.get(rule["name"], ORDINARY) for rule in fired if rule["action"] != "allow"), default=ORDINARY
    )


def _rulings(facts: Facts, settings: Settings) -> Sequence[Matched]:
    if not facts.rulings:
        return []
    named = {"id": facts.verdicts[0]["id"]} if facts.verdicts else {}  # so that the index takes all of its versions
    index = FeedbackIndex([(at, feedback.model_copy(update=named)) for at, feedback in facts.rulings], settings)
    index.add(facts.verdicts)
    return sorted(index.match().rulings, key=lambda matched: matched.timestamp)


def _state(decision: str, ruled: bool, urgency: int) -> State:
    if decision == "review" or (decision == "flag" and not ruled and urgency < ORDINARY):
        return "waiting"
    if decision == "flag":
        return "removed" if ruled else "flagged"
    return "restored" if ruled else "allowed"


def _body(verdict: Mapping[str, Any], ruling: Matched | None, announced: bool) -> bytes:
    feedback = ruling.feedback if ruling else None
    outcome = {
        "id": verdict["id"],
        "verdict_id": verdict["verdict_id"],
        "decision": feedback.decision if feedback else verdict["decision"],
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
        urgency, since = _urgency(verdict), int(known_at(verdict))
    elif rulings:  # Kafka has no verdict for it any more, or never had one
        ruling = rulings[-1]
        verdict = {"id": ruling.feedback.id, "verdict_id": ruling.feedback.verdict_id, "rule": None}
        urgency, since = ORDINARY, ruling.timestamp
    else:
        return BLANK
    decision = (ruling and ruling.feedback.decision) or verdict["decision"]
    texts = [*stored.texts_of(verdict, settings).values()] or [
        rewrite["text"] for rewrite in facts.rewrites if rewrite["verdict_id"] == verdict["verdict_id"]
    ]
    return {
        "state": _state(decision, bool(ruling), urgency),
        "urgency": urgency,
        "since": since,
        "signature": copies.signature(texts[0]) if texts else None,
        "body": _body(verdict, ruling, announced),
        **{name: filter_value(name, verdict.get(name)) for name in FILTERS},
    }
