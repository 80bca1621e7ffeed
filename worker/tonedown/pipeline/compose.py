"""Put together the messages that the pipeline gives."""

from typing import cast

from tonedown.contract.digest import digest
from tonedown.contract.messages import SCHEMA, Flagged, Outcome, Rewrite, Source, Verdict
from tonedown.contract.records import Record
from tonedown.detect.detector import Judgement


def verdict(record: Record, post_id: str, judgement: Judgement, model: str, policy: str, now: str) -> Verdict:
    source: Source = {
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
        "timestamp": record.timestamp,
    }
    return {
        "schema": SCHEMA,
        "verdict_id": digest(source, model, policy, size=16),
        "id": post_id,
        "moderated_at": now,
        "source": source,
        "decision": judgement.decision,
        "label": judgement.label,
        "reasons": judgement.reasons,
        "scores": judgement.scores,
        "members": judgement.members,
        "categories": judgement.categories,
        "triggered": judgement.triggered,
        "quoted": judgement.quoted,
        "model": model,
        "policy": policy,
    }


def flagged(given: Verdict, text: str) -> Flagged:
    return cast(Flagged, {name: value for name, value in given.items() if name != "post"} | {"text": text})


def rewrite(post: Flagged, outcome: Outcome, model: str, policy: str) -> Rewrite:
    return {
        "schema": SCHEMA,
        "verdict_id": post["verdict_id"],
        "id": post["id"],
        "source": post["source"],
        "text": post["text"],
        **outcome,
        "model": model,
        "policy": policy,
    }
