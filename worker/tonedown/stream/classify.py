"""The classify agent's step: posts in; verdicts, flagged posts and dead letters out."""

from collections.abc import Sequence

import orjson

from tonedown.contract import metrics
from tonedown.contract.categories import CLASSES
from tonedown.contract.models import Models
from tonedown.contract.records import REVIEWED, Record
from tonedown.pipeline.moderate import Pipeline
from tonedown.stream.outputs import Outputs, dead_letter, reply, tombstone

_SCORES_SAMPLED = 16


async def classify(records: Sequence[Record], pipeline: Pipeline, models: Models) -> Outputs:
    outputs, settings = Outputs(), pipeline.settings
    results = await pipeline.verdicts(records, models)
    for result in results:
        record, verdict, error = result.record, result.verdict, result.error
        if record.value is not None:
            outputs.errors.append(error or result.skipped)
        if error:
            if reviewed := REVIEWED in record.headers:
                verdict = None  # a replay that is still unscorable is in the moderators' queue already
            outputs.first.append(dead_letter(record, settings.dead_topic, error, reviewed or verdict is not None))
            outputs.counts[metrics.DEAD_LETTERS, error.code] += 1
        if verdict:
            if flagged := result.flagged:
                outputs.first.append(reply(record, settings.flagged_topic, orjson.dumps(flagged)))
            outputs.then.append(reply(record, settings.moderated_topic, orjson.dumps(verdict)))
            outputs.counts[metrics.VERDICTS, verdict["decision"]] += 1
            for category in verdict["triggered"]:
                outputs.counts[metrics.TRIGGERED, category] += 1
        elif record.value is None:
            outputs.first.append(tombstone(record, settings.flagged_topic))
            outputs.then.append(tombstone(record, settings.moderated_topic))
            outputs.counts[metrics.PASSED, "tombstone"] += 1
        elif not error:
            outputs.counts[metrics.PASSED, "skipped"] += 1
    for result in results[:_SCORES_SAMPLED]:
        if result.verdict and (scores := result.verdict["scores"]):
            for label in CLASSES[1:]:
                metrics.SCORES.labels(label).observe(scores[label])
    return outputs
