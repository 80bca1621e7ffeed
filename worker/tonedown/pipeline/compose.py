"""Put together the messages that the pipeline gives."""

from collections.abc import Callable, Mapping
from typing import cast

from tonedown.contract.digest import digest
from tonedown.contract.messages import SCHEMA, FieldRewrite, FieldScores, Flagged, Rewrite, TextRewrite, Verdict
from tonedown.contract.records import Record, origin, source
from tonedown.detect.decide import Assessment
from tonedown.formats.posts import ParsedPost


def verdict_id(record: Record, model: str, policy: str) -> str:
    return digest(source(record), model, policy, size=16)


def verdict(
    record: Record, post: ParsedPost, field: str | None, assessment: Assessment, model: str, policy: str, now: str
) -> Verdict:
    message: Verdict = {
        "schema": SCHEMA,
        "verdict_id": verdict_id(record, model, policy),
        "id": post.id,
        "moderated_at": now,
        "source": source(record),
        "decision": assessment.decision,
        "rule": assessment.rule,
        "fired": assessment.fired,
        "capped_by": assessment.capped_by,
        "label": assessment.label,
        "reasons": assessment.reasons,
        "scores": assessment.scores,
        "members": assessment.members,
        "categories": assessment.categories,
        "triggered": assessment.triggered,
        "personal_info": assessment.personal_info,
        "signals": assessment.signals,
        "own_signals": assessment.own_signals,
        "quoted": assessment.quoted,
        "language": assessment.language,
        "channel": post.channel,
        "author": post.author,
        "thread": post.thread,
        "behaviour_checked": None,
        "field": field,
        "model": model,
        "policy": policy,
    }
    if record.headers and (first := origin(record)).replays:
        message["replay_of"] = f"{record.topic}:{first.partition}:{first.offset}"
    return message


def field_scores(assessment: Assessment) -> FieldScores:
    return cast(FieldScores, {name: getattr(assessment, name) for name in FieldScores.__annotations__})


def flagged(message: Verdict, text: str, others: Mapping[str, str]) -> Flagged:
    texts = {"text": text, "others": others} if others else {"text": text}
    return cast(Flagged, {name: value for name, value in message.items() if name != "post"} | texts)


def rewrite(post: Flagged, outcome_of: Callable[[str], TextRewrite], model: str, policy: str) -> Rewrite:
    def of_field(field: str | None, text: str) -> FieldRewrite:
        return {
            "schema": SCHEMA,
            "verdict_id": post["verdict_id"],
            "id": post["id"],
            "source": post["source"],
            "author": post.get("author"),
            "text": text,
            "field": field,
            **outcome_of(text),
            "model": model,
            "policy": policy,
        }

    others = [of_field(field, text) for field, text in post.get("others", {}).items()]
    return cast(Rewrite, {**of_field(post.get("field"), post["text"]), "others": others})


def with_alternatives(message: Rewrite, limit: int) -> Rewrite:
    """Return a copy with at most this many alternatives for each field. The cache holds them all."""

    def shortened(field: FieldRewrite) -> dict[str, object]:
        return {**field, "alternatives": field["alternatives"][:limit]}

    return cast(Rewrite, shortened(message) | {"others": [shortened(other) for other in message["others"]]})
