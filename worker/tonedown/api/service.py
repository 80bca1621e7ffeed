"""What every route asks for: verdicts, rewrites, and sending feedback."""

import asyncio
import secrets
import time
from collections.abc import Sequence
from functools import partial
from itertools import chain, count, repeat

from fastapi import Request

from tonedown.api.batcher import Overloaded
from tonedown.api.errors import from_bad_record
from tonedown.api.guard import Guard
from tonedown.api.lanes import Lanes, ModelSource
from tonedown.api.recorder import Recorder
from tonedown.contract.errors import BadRecord, TryAgain
from tonedown.contract.feedback import Feedback
from tonedown.contract.messages import MOST_ALTERNATIVES, Flagged, Rewrite, Verdict
from tonedown.contract.models import Models
from tonedown.contract.records import Headers, Record
from tonedown.detect.scores import Scorer
from tonedown.formats.files import Row
from tonedown.formats.posts import ParsedPost, fallback_id
from tonedown.pipeline.moderate import Pipeline, ProcessedRecord

MOST_POSTS = 256


class Service:
    def __init__(self, pipeline: Pipeline, source: ModelSource) -> None:
        self.pipeline, self.source, self.settings = pipeline, source, pipeline.settings
        self.guard, self.recorder = Guard(self.settings), Recorder(self.settings)
        size = self.settings.triton_request_bytes
        self._verdicts = Lanes(self._judge, source, self.settings, size)
        self._rewrites = {  # by how many alternatives they get, since any at all cost the generator more
            most: Lanes(partial(pipeline.rewrites, alternatives=most), source, self.settings, size // 8)
            for most in (0, MOST_ALTERNATIVES)
        }
        # Each process is a partition of its own, so that a post's versions from two replicas are ordered by time.
        self._partition, self._offsets = secrets.randbits(31), count(secrets.randbits(52))

    async def _judge(self, read: list[tuple[Record, ParsedPost]], models: Models) -> list[ProcessedRecord]:
        return await self.pipeline.judge(read, models)

    async def scorer(self) -> Scorer:
        return self.pipeline.detector(await self.source.pick()).scorer

    def record(self, value: bytes | None, headers: Headers = ()) -> Record:
        """Return a record that stands for a post which came over HTTP."""
        return Row(0, next(self._offsets), value, None, headers, "http", self._partition, int(time.time() * 1000))

    async def results(self, read: Sequence[tuple[Record, ParsedPost]]) -> Sequence[ProcessedRecord]:
        """Judge the posts. Raises `Overloaded` or `TryAgain`."""
        return await self._verdicts.submit(read, "\n".join(post.text for _, post in read))

    async def verdicts_for_texts(
        self,
        texts: Sequence[str],
        channel: str | None = None,
        html: bool = False,
        recorded: Sequence[str | None] = (),
    ) -> list[Verdict]:
        """Return a verdict for each text, or raise `ApiError` if one cannot be scored, which other APIs cannot say.

        The first texts are recorded, as many as `recorded` has, each under that id or else under a new one.
        """
        records = [self.record(None) for _ in texts]
        try:
            posts = [
                ParsedPost(post_id or fallback_id(record), {None: text}, text, channel, html, counted=False)
                for record, text, post_id in zip(records, texts, chain(recorded, repeat(None)), strict=False)
            ]
            results = await self.results(list(zip(records, map(self.pipeline.reader.within_limit, posts), strict=True)))
            for result in results:
                if result.error:
                    raise result.error
        except BadRecord as error:
            raise from_bad_record(error) from None
        await self.recorder.record(results[: len(recorded)], {})
        return [result.verdict for result in results if result.verdict]

    async def rewrites(self, posts: Sequence[Flagged], alternatives: bool) -> Sequence[Rewrite | None]:
        """Return a rewrite for each post. If they do not come in time, for whatever cause, each says `timeout`."""
        if not posts:
            return []
        texts = (text for post in posts for text in (post["text"], *post.get("others", {}).values()))
        try:
            async with asyncio.timeout(self.settings.api_rewrite_timeout):
                return await self._rewrites[MOST_ALTERNATIVES if alternatives else 0].submit(posts, "\n".join(texts))
        except (TimeoutError, TryAgain, Overloaded):
            return [self.pipeline.unread(post, "timeout", post["model"]) for post in posts]

    async def send_feedback(self, feedback: Feedback, request: Request) -> bool:
        """Write the feedback to Kafka, or raise a 503. Return whether its sender may change an outcome."""
        if (moderator := self.guard.trusted_as(request)) is None:
            feedback = feedback.model_copy(update={"advisory": True} if feedback.corrects or feedback.undoes else {})
        elif moderator:
            feedback = feedback.model_copy(update={"moderator": moderator})
        await self.pipeline.behaviour.note_feedback([(int(time.time() * 1000), feedback)])
        await self.recorder.send([feedback.as_record(self.settings.feedback_topic)], "feedback was not stored")
        return not feedback.advisory

    async def close(self) -> None:
        await self.recorder.close()
        await self.source.close()
