"""From flagged posts to suggestions or refusals."""

import time
from collections.abc import Sequence
from pathlib import Path

from tonedown.contract.digest import digest, source_digest
from tonedown.contract.errors import TryAgain
from tonedown.contract.messages import Outcome
from tonedown.contract.models import Models
from tonedown.contract.settings import Settings
from tonedown.detect.detector import Detector
from tonedown.rewrite import diff, foreign, harm, strategies
from tonedown.rewrite.gate import Gate
from tonedown.rewrite.outcomes import refuse_unread, refused, suggested
from tonedown.rewrite.post import Post
from tonedown.rewrite.search import search


class Rewriter:
    def __init__(self, detector: Detector, models: Models, settings: Settings) -> None:
        self.detector, self._models, self._settings = detector, models, settings
        self._strategies = strategies.chosen(settings)
        if trouble := strategies.lacking(settings.strategies, models.versions):
            raise TryAgain("triton", trouble)
        versions = [models.versions[name] for name in strategies.models_for(settings.strategies)]
        added = [strategy.source for strategy in self._strategies.values()]
        sources = source_digest(Path(__file__).parent, detector.language.folder, *added)
        options = [(name, strategy.options) for name, strategy in self._strategies.items()]
        self.version = digest(sources, detector.scorer.version, versions, options, settings.rewrite_max_chars)

    async def rewrite(self, texts: Sequence[str]) -> list[Outcome]:
        deadline = time.monotonic() + self._settings.rewrite_timeout
        gate = Gate(self.detector, self._models)
        pages = [self.detector.page(t) for t in dict.fromkeys(texts) if len(t) <= self._settings.rewrite_max_chars]
        others = [page for page in pages if foreign.language_of(page, self.detector)]
        outcomes = await foreign.rewrite(others, self._strategies, self.detector, gate, self._models)
        posts = [Post(page, self.detector.language) for page in pages if page.text not in outcomes]
        await self.plan(posts, gate)
        attempts = [attempt for post in posts for attempt in post.attempts.values()]
        await search(attempts, self._strategies, gate, self._models, deadline)
        outcomes |= await self._outcomes(posts, gate)
        return [outcomes.get(text) or refuse_unread(text, "too_long", self.detector.language) for text in texts]

    async def plan(self, posts: Sequence[Post], gate: Gate) -> None:
        await gate.mark([sentence for post in posts for sentence in post.sentences])
        questions = {post: post.questions() for post in posts}
        opinions = iter(await gate.opinions([question for post in posts for question in questions[post]]))
        for post, verdict in zip(posts, await self.detector.judge([post.text for post in posts]), strict=True):
            post.plan(verdict, [next(opinions) for _ in questions[post]])

    async def _outcomes(self, posts: Sequence[Post], gate: Gate) -> dict[str, Outcome]:
        """Put the sentences back, and pass each post through the gate as a whole."""
        for post in posts:
            post.settle()
        outcomes = {post.text: refused(post.refusal, post.spans(), post.refused_for) for post in posts if post.refusal}
        edits = {post: post.edits() for post in posts if not post.refusal}
        pairs = [(post.text, diff.apply(post.text, changes)) for post, changes in edits.items()]
        found = await gate.check(pairs), await gate.judge([new for _, new in pairs]), await gate.similarity(pairs)
        for post, (_, new), refusal, judgement, cosine in zip(edits, pairs, *found, strict=True):
            used = {attempt.best.strategy for attempt in post.attempts.values() if attempt.best}
            tried = [name for name in self._strategies if name in used] or [next(iter(self._strategies))]
            if left := harm.left_in(judgement):
                outcomes[post.text] = refused("message_is_the_harm", post.spans(), left)
            elif new == post.text or refusal == "still_flagged" or not harm.clear(judgement):
                outcomes[post.text] = refused("still_flagged", post.spans(), "language" if post.foreign else None)
            elif refusal or any(map(post.touches_quoted, edits[post])):
                outcomes[post.text] = refused("meaning_lost", post.spans())
            else:
                outcomes[post.text] = suggested(new, edits[post], post.spans(), tried[-1], judgement, cosine)
        return outcomes
