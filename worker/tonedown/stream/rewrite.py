"""The rewrite agent's step: flagged posts in, one rewrite for each out."""

from collections.abc import Sequence

import orjson
from pydantic import TypeAdapter

from tonedown.contract import metrics
from tonedown.contract.errors import BadRecord
from tonedown.contract.messages import Flagged
from tonedown.contract.models import Models
from tonedown.contract.records import Record
from tonedown.pipeline.moderate import Pipeline, judged_at
from tonedown.stream.outputs import Outputs, dead_letter, reply

_FLAGGED = TypeAdapter(Flagged)
_LARGEST = 950_000  # more than the classify agent ever writes, and it leaves room for what a rewrite adds


def _read(record: Record) -> Flagged | None:
    if not record.value or len(record.value) > _LARGEST:
        return None
    try:
        post = _FLAGGED.validate_json(record.value)
        judged_at(post)  # raises for what is no time
    except ValueError:
        return None
    return post


async def rewrite(records: Sequence[Record], pipeline: Pipeline, models: Models) -> Outputs:
    outputs, settings = Outputs(), pipeline.settings
    messages = await pipeline.rewrites([_read(record) for record in records], models, settings.rewrite_max_age)
    for record, message in zip(records, messages, strict=True):
        if message:
            outputs.then.append(reply(record, settings.rewrites_topic, orjson.dumps(message)))
            outputs.counts[metrics.REWRITES, message["reason"] or "suggested"] += 1
        elif record.value is None:
            outputs.then.append(reply(record, settings.rewrites_topic, None))
        else:
            error = BadRecord("not_a_verdict", "only the classify agent should write to this topic")
            outputs.first.append(dead_letter(record, settings.dead_topic, error))
            outputs.counts[metrics.DEAD_LETTERS, error.code] += 1
    return outputs
