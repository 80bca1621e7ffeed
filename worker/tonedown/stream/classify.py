"""The classify agent's step: posts in; verdicts, flagged posts and dead letters out."""

from collections.abc import Awaitable, Callable, Sequence

import orjson

from tonedown import metrics
from tonedown.detect.detector import Detector
from tonedown.moderate import moderate
from tonedown.posts import Record
from tonedown.settings import Settings
from tonedown.stream.outputs import Outputs, dead_letter, reply

_SCORES_SAMPLED = 16


async def classify(
    records: Sequence[Record], detector: Callable[[], Awaitable[Detector]], settings: Settings
) -> Outputs:
    outputs = Outputs()
    results = await moderate(records, await detector(), settings)
    for record, verdict, text, error in results:
        if error:
            outputs.first.append(dead_letter(record, settings.dead_topic, error))
            outputs.counts[metrics.DEAD_LETTERS, error.code] += 1
        if verdict:
            if verdict["decision"] == "flag":
                flagged = {name: value for name, value in verdict.items() if name != "post"} | {"text": text}
                outputs.first.append(reply(record, settings.flagged_topic, orjson.dumps(flagged)))
            outputs.then.append(reply(record, settings.moderated_topic, orjson.dumps(verdict)))
            outputs.counts[metrics.VERDICTS, verdict["decision"]] += 1
        elif record.value is None:
            outputs.first.append(reply(record, settings.flagged_topic, None))
            outputs.then.append(reply(record, settings.moderated_topic, None))
            outputs.counts[metrics.PASSED, "tombstone"] += 1
        elif not error:
            outputs.counts[metrics.PASSED, "skipped"] += 1
    for result in results[:_SCORES_SAMPLED]:
        if scores := result.verdict and result.verdict["scores"]:
            metrics.SCORES.labels("offensive").observe(scores["offensive"])
            metrics.SCORES.labels("hate").observe(scores["hate"])
    return outputs
