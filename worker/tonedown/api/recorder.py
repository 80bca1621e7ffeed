"""Write what comes over HTTP to Kafka: feedback, and the verdicts and rewrites that are to be recorded."""

import asyncio
from collections.abc import Mapping, Sequence

import orjson

from tonedown.adapters.kafka import topics
from tonedown.adapters.kafka.publish import Publisher
from tonedown.api.batcher import MicroBatcher
from tonedown.api.errors import ApiError
from tonedown.config.settings import Settings
from tonedown.contract.errors import Fatal, TryAgain
from tonedown.contract.messages import Rewrite
from tonedown.contract.records import Outgoing
from tonedown.pipeline import compose
from tonedown.pipeline.moderate import ProcessedRecord

_SECONDS = 10
_MOST_RECORDS = 1_024


class Recorder:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._publisher = settings, Publisher(settings)
        self._batcher = MicroBatcher(self._publish, _MOST_RECORDS, _SECONDS, calls=1)
        self._topics_seen: set[str] = set()

    async def _publish(self, batch: list[Outgoing]) -> list[Outgoing]:
        async with asyncio.timeout(_SECONDS):
            if unseen := {record.topic for record in batch} - self._topics_seen:
                await topics.require(self._settings, sorted(unseen))
                self._topics_seen |= unseen
            await self._publisher.publish(list(batch))
        return batch

    async def send(self, records: Sequence[Outgoing], failure: str) -> None:
        """Wait until Kafka has the records, which it gets even if the client hangs up, or raise a 503."""
        try:
            await asyncio.shield(self._batcher.submit(records, len(records)))
        except (Fatal, TryAgain, TimeoutError) as error:
            raise ApiError(503, "no_kafka", f"{failure}: {str(error) or 'Kafka does not answer'}") from None

    async def record(self, results: Sequence[ProcessedRecord], rewrites: Mapping[str, Rewrite]) -> None:
        """Publish the verdicts under their posts' ids. A flagged post with no rewrite goes to the rewrite agent."""
        settings, records = self._settings, []
        for result, verdict in ((result, result.verdict) for result in results if result.verdict):
            messages: dict[str, object] = {settings.moderated_topic: verdict}
            if (rewrite := rewrites.get(verdict["verdict_id"])) and rewrite["reason"] != "timeout":
                messages[settings.rewrites_topic] = compose.with_alternatives(rewrite, settings.rewrite_alternatives)
            elif result.flagged:
                messages[settings.flagged_topic] = result.flagged
            key = verdict["id"].encode()
            records += [Outgoing(topic, key, orjson.dumps(message), (), 0) for topic, message in messages.items()]
        if records:
            await self.send(records, "the verdict was not recorded")

    async def close(self) -> None:
        await self._publisher.close()
