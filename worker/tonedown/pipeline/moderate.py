"""From records to verdicts, and from flagged verdicts to rewrites. The stream and `check` both run this."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from tonedown.detect.detector import UNSCORABLE, Detector, Judgement
from tonedown.digest import digest
from tonedown.errors import BadRecord
from tonedown.messages import SCHEMA, Outcome, Rewrite, Source, Verdict
from tonedown.posts import Post, Record, Unscorable, fallback_id, parse
from tonedown.settings import Settings


class Result(NamedTuple):
    """Neither a verdict nor an error: a tombstone, or a record that the settings skip."""

    record: Record
    verdict: Verdict | None = None
    text: str = ""
    error: BadRecord | None = None


def _read(record: Record, settings: Settings) -> Post | BadRecord | None:
    try:
        return None if record.value is None else parse(record, settings)
    except BadRecord as error:
        return None if error.code == "missing_text" and settings.on_missing_text == "skip" else error


def _verdict(record: Record, post_id: str, judgement: Judgement, model: str, policy: str, now: str) -> Verdict:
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
        "model": model,
        "policy": policy,
    }


async def moderate(records: Sequence[Record], detector: Detector, settings: Settings) -> list[Result]:
    posts = [_read(record, settings) for record in records]
    judgements = iter(await detector.judge([post.text for post in posts if isinstance(post, Post)]))
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    stamp = (detector.scorer.version, detector.policy.version, now)
    results = []
    for record, post in zip(records, posts, strict=True):
        if isinstance(post, Post):
            judgement = next(judgements)
            verdict = _verdict(record, post.id, judgement, *stamp)
            failure = BadRecord("model_error", "a model fails on this text") if judgement is UNSCORABLE else None
            if settings.include_post and not failure:
                verdict["post"] = post.original
            results.append(Result(record, verdict, post.text, failure))
        elif isinstance(post, Unscorable):
            verdict = _verdict(record, post.post_id or fallback_id(record), UNSCORABLE, *stamp)
            results.append(Result(record, verdict, error=post))
        else:
            results.append(Result(record, error=post))
    return results


def rewrite_message(verdict: Verdict, text: str, outcome: Outcome, model: str, policy: str) -> Rewrite:
    return {
        "schema": SCHEMA,
        "verdict_id": verdict["verdict_id"],
        "id": verdict["id"],
        "source": verdict["source"],
        "text": text,
        **outcome,
        "model": model,
        "policy": policy,
    }
