"""From flagged posts to suggestions or refusals: refuse, propose, check, and take the best that the policy allows."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from tonedown.config.settings import Settings
from tonedown.contract.digest import digest, source_digest
from tonedown.contract.errors import TryAgain
from tonedown.contract.messages import Refusal, TextRewrite
from tonedown.contract.models import Models
from tonedown.detect.detector import Detector
from tonedown.rewrite import candidates, refusal, sentences, spans, strategies
from tonedown.rewrite.calibration import Calibration
from tonedown.rewrite.post import MAX_CANDIDATES, FlaggedPost, Step, find_passages
from tonedown.rewrite.results import refuse_unread, refused, suggested
from tonedown.rewrite.strategies import generate
from tonedown.rewrite.strategy import Strategy

_NEAR_MISS = 0.1  # a first rewrite that misses the least confidence by more than this gets no second attempt
_REASONS: dict[Step, Refusal] = {
    "harm": "message_is_the_harm",
    "not its wording": "still_flagged",
    "language": "still_flagged",
    "timeout": "timeout",
    "no proposal": "meaning_lost",
    "exact checks": "meaning_lost",
    "policy": "still_flagged",
    "confidence": "meaning_lost",
}


class Rewriter:
    def __init__(self, detector: Detector, models: Models, settings: Settings, calibration: Calibration) -> None:
        self.detector, self.calibration, self._models, self._settings = detector, calibration, models, settings
        self.strategies = strategies.chosen(settings)
        # One pass of the generator gives its refusals and its rewrites, so both are asked for if it comes first.
        self._wanted_first = 0
        if next(iter(self.strategies.values())) is generate.STRATEGY:
            self._wanted_first = MAX_CANDIDATES if settings.rewrite_alternatives else 1
        if error := strategies.lacking(settings.strategies, models.versions):
            raise TryAgain("triton", error)
        override = settings.rewrite_min_confidence
        self._min_confidence = calibration.min_confidence if override is None else override
        versions = [models.versions[name] for name in strategies.models_for(settings.strategies)]
        added = [strategy.source for strategy in self.strategies.values()]
        sources = source_digest(Path(__file__).parent, detector.language.folder, *added)
        options = [(name, strategy.options) for name, strategy in self.strategies.items()]
        limits = settings.rewrite_max_chars, settings.rewrite_min_confidence, calibration.model_dump()
        judges = detector.scorer.version, detector.reader and detector.reader.version
        self.version = digest(sources, judges, versions, options, limits, self._wanted_first)

    async def rewrite(self, texts: Sequence[str]) -> list[TextRewrite]:
        """Return a suggestion or a refusal for each text."""
        posts, results = await self.run([text for text in texts if len(text) <= self._settings.rewrite_max_chars]), {}
        spans_by_post = await asyncio.gather(*(spans.find(post, self.detector) for post in posts))
        for post, marked in zip(posts, spans_by_post, strict=True):
            if post.lost_at:
                results[post.text] = refused(_REASONS[post.lost_at], marked, post.refused_for)
            else:
                results[post.text] = suggested(post.candidates, marked)
        return [results.get(text) or refuse_unread(text, "too_long", self.detector.language) for text in texts]

    async def run(self, texts: Sequence[str]) -> list[FlaggedPost]:
        """Return each distinct post with its candidates, or with the step that lost it."""
        deadline, texts = time.monotonic() + self._settings.rewrite_timeout, list(dict.fromkeys(texts))
        verdicts = await self.detector.judge(texts)
        posts = [FlaggedPost(text, verdict, self.detector) for text, verdict in zip(texts, verdicts, strict=True)]
        await sentences.mark([post.sentences for post in posts if post.english], self._models, self.detector.rules)
        waiting = await self._refuse(posts, deadline)
        for name, strategy in self.strategies.items():
            asked = [post for post in waiting if post.english or strategy.any_language]
            if strategy is generate.STRATEGY and self._wanted_first:
                asked = await self._check_first_rewrites(name, asked)
            for post in asked:
                post.lost_at = "timeout"  # until its group is tried
            for group in self._groups(asked, deadline):
                await self._run_strategy(name, strategy, group)
            waiting = [post for post in waiting if post.lost_at]
        return posts

    async def _check_first_rewrites(self, name: str, posts: Sequence[FlaggedPost]) -> list[FlaggedPost]:
        """Check the rewrites that came with the refusals, and return the posts that need further ones.

        They are paid for, so they are checked past the deadline. A post that is far from confident enough gets no
        more, because the generator's later rewrites are less likely, and so seldom much more confident.
        """
        await self._run_strategy(name, generate.STRATEGY, posts)
        if self._wanted_first == MAX_CANDIDATES:
            return []
        rejected = [post for post in posts if post.lost_at and post.shortfall <= _NEAR_MISS]
        for passage in (passage for post in rejected for passage in post.passages):
            passage.needs_rewrites = True
        return rejected

    def _groups(self, posts: Sequence[FlaggedPost], deadline: float) -> Iterator[list[FlaggedPost]]:
        """Yield as many posts at a time as the generator answers well within Triton's timeout, until the deadline."""
        remaining = list(posts)
        while remaining and time.monotonic() <= deadline:
            group, budget = [], self._settings.triton_request_bytes // 6
            while remaining and budget > 0:
                group.append(remaining.pop(0))
                budget -= sum(len(passage.text) for passage in group[-1].passages)
            yield group

    async def _refuse(self, posts: Sequence[FlaggedPost], deadline: float) -> list[FlaggedPost]:
        """Return the posts that may be rewritten. Those that the deadline cuts off are left as timed out."""
        quoting = [post.text for post in posts if post.page.has_other_words]
        own_words = dict(zip(quoting, await self.detector.judge(quoting, own_words=True), strict=True))
        any_language = any(strategy.any_language for strategy in self.strategies.values())
        supported = self.detector.scorer.languages if any_language else ()
        for post in posts:
            if not post.english and post.language not in supported:
                post.lost_at, post.refused_for = "language", "language"
            elif refusal.flagged_for_wording(own_words.get(post.text, post.verdict)):
                post.lost_at = "timeout"  # until the generator has read it
            else:
                post.refused_for = refusal.triggered_harm(post)
                post.lost_at = "harm" if post.refused_for else "not its wording"
        await find_passages(open_posts := [post for post in posts if post.lost_at == "timeout"], self.detector)
        waiting = []
        for group in self._groups(open_posts, deadline):
            passages = [passage for post in group if post.english for passage in post.passages]
            await generate.ask(passages, self._models, self._wanted_first)
            for post in group:
                if harm := refusal.harm_of(post, self.calibration):
                    post.lost_at, post.refused_for = "harm", harm
                else:
                    waiting.append(post)
        return waiting

    async def _run_strategy(self, name: str, strategy: Strategy, posts: Sequence[FlaggedPost]) -> None:
        """Run a strategy, and leave each post with its confident candidates or with the step that lost it."""
        parts = {p: p.passages if strategy.reads_passages else [s for s in p.sentences if s.offending] for p in posts}
        asked = [part for own in parts.values() for part in own]
        answers = iter(await strategy.propose(asked, self._models) if asked else ())
        proposals = {post: [(part, next(answers)) for part in parts[post]] for post in posts}
        answered = {post: [(part, texts) for part, texts in own if texts] for post, own in proposals.items()}
        valid = {post: candidates.assemble(post, own, name, self.detector) for post, own in answered.items()}
        await candidates.rank(valid, self.detector, self._models, self.calibration)
        for post in posts:
            post.strategy_failed |= any(texts is None for _, texts in proposals[post])
            confident = [candidate for candidate in post.candidates if candidate.confidence >= self._min_confidence]
            post.shortfall = max(self._min_confidence - post.candidates[0].confidence, 0) if post.candidates else 0
            steps: dict[Step, object] = {
                "no proposal": answered[post],
                "exact checks": valid[post],
                "policy": post.candidates,
                "confidence": confident,
            }
            failed = next((step for step, left in steps.items() if not left), None)
            post.lost_at, post.candidates = "timeout" if failed and post.strategy_failed else failed, confident
