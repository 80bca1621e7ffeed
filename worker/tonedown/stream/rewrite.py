"""The rewrite agent's step: flagged posts in, one rewrite for each out."""

import time
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime

import orjson
from pydantic import TypeAdapter

from tonedown import metrics
from tonedown.clients.cache import Cache
from tonedown.digest import digest
from tonedown.errors import BadRecord
from tonedown.messages import Flagged
from tonedown.moderate import rewrite_message
from tonedown.posts import Record
from tonedown.rewrite.rewriter import Rewriter
from tonedown.settings import Settings
from tonedown.stream.outputs import Outputs, dead_letter, reply

_FLAGGED = TypeAdapter(Flagged)
_LARGEST = 950_000  # more than the classify agent ever writes, and it leaves room for what a rewrite adds


def _read(record: Record, max_age: float) -> tuple[Flagged, bool] | None:
    """A flagged post and whether it has expired."""
    if not record.value or len(record.value) > _LARGEST:
        return None
    try:
        flagged = _FLAGGED.validate_json(record.value)
        return flagged, time.time() - datetime.fromisoformat(flagged["moderated_at"]).timestamp() > max_age
    except ValueError:
        return None


async def rewrite(
    records: Sequence[Record], new_rewriter: Callable[[], Awaitable[Rewriter]], cache: Cache, settings: Settings
) -> Outputs:
    rewriter = await new_rewriter()
    policy = rewriter.detector.policy.version
    posts = [_read(record, settings.rewrite_max_age) for record in records]
    texts = list(dict.fromkeys(flagged["text"] for flagged, expired in filter(None, posts) if not expired))
    version = digest(rewriter.version, policy)
    found = await cache.through(
        "rewrite", version, texts, rewriter.rewrite, lambda outcome: outcome["reason"] != "timeout"
    )
    outcomes = dict(zip(texts, found, strict=True))
    outputs = Outputs()
    for record, post in zip(records, posts, strict=True):
        if post:
            flagged, expired = post
            outcome = rewriter.refuse_unread(flagged["text"], "expired") if expired else outcomes[flagged["text"]]
            message = rewrite_message(flagged, flagged["text"], outcome, rewriter.version, policy)
            outputs.then.append(reply(record, settings.rewrites_topic, orjson.dumps(message)))
            outputs.counts[metrics.REWRITES, outcome["reason"] or "suggested"] += 1
        elif record.value is None:
            outputs.then.append(reply(record, settings.rewrites_topic, None))
        else:
            error = BadRecord("not_a_verdict", "only the classify agent should write to this topic")
            outputs.first.append(dead_letter(record, settings.dead_topic, error))
            outputs.counts[metrics.DEAD_LETTERS, error.code] += 1
    return outputs
