"""From records to verdicts, and from flagged posts to rewrites. Every front door runs this."""

import math
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from tonedown.contract.digest import digest
from tonedown.contract.errors import BadRecord, Unscorable
from tonedown.contract.messages import Flagged, Outcome, Rewrite, Verdict
from tonedown.contract.models import Models
from tonedown.contract.records import Record
from tonedown.contract.settings import Settings
from tonedown.detect.detector import UNSCORABLE, Detector
from tonedown.detect.ensemble import Ensemble
from tonedown.detect.rules import Rules
from tonedown.english import ENGLISH
from tonedown.formats.posts import Post, PostReader, fallback_id
from tonedown.pipeline import compose
from tonedown.pipeline.cache import Cache, CachedScorer
from tonedown.rewrite import strategies
from tonedown.rewrite.rewriter import Rewriter


class Result(NamedTuple):
    """Neither a verdict nor an error: a tombstone, or a record that the settings skip."""

    record: Record
    verdict: Verdict | None = None
    text: str = ""
    error: BadRecord | None = None

    @property
    def flagged(self) -> Flagged | None:
        """What to rewrite, if anything."""
        return compose.flagged(self.verdict, self.text) if self.verdict and self.verdict["decision"] == "flag" else None


def judged_at(post: Flagged) -> float:
    return datetime.fromisoformat(post["moderated_at"]).timestamp()


def _lasting(outcome: Outcome) -> bool:
    return outcome["reason"] != "timeout"


class Pipeline:
    """Making one checks the policy, the format and the strategies. Each call is told which models answer it."""

    def __init__(self, settings: Settings, cache: Cache | None = None) -> None:
        self.settings, self._cache = settings, cache or Cache()
        self.rules, self._reader = Rules.load(settings.policy, ENGLISH), PostReader(settings)
        strategies.named(settings.strategies)

    def detector(self, models: Models) -> Detector:
        ensemble = Ensemble(models, self.rules.language, self.settings.cascade_at)
        return Detector(CachedScorer(ensemble, self._cache), self.rules)

    def rewriter(self, models: Models) -> Rewriter:
        return Rewriter(self.detector(models), models, self.settings)

    def _read(self, record: Record) -> Post | BadRecord | None:
        try:
            return None if record.value is None else self._reader.read(record)
        except BadRecord as error:
            return None if error.code == "missing_text" and self.settings.on_missing_text == "skip" else error

    async def verdicts(self, records: Sequence[Record], models: Models) -> list[Result]:
        detector, posts = self.detector(models), [self._read(record) for record in records]
        judgements = iter(await detector.judge([post.text for post in posts if isinstance(post, Post)]))
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        stamp = (detector.scorer.version, self.rules.version, now)
        results = []
        for record, post in zip(records, posts, strict=True):
            if isinstance(post, Post):
                judgement = next(judgements)
                verdict = compose.verdict(record, post.id, judgement, *stamp)
                failure = BadRecord("model_error", "a model fails on this text") if judgement is UNSCORABLE else None
                if self.settings.include_post and not failure:
                    verdict["post"] = post.original
                results.append(Result(record, verdict, post.text, failure))
            elif isinstance(post, Unscorable):
                verdict = compose.verdict(record, post.post_id or fallback_id(record), UNSCORABLE, *stamp)
                results.append(Result(record, verdict, error=post))
            else:
                results.append(Result(record, error=post))
        return results

    async def rewrites(
        self, posts: Sequence[Flagged | None], models: Models, max_age: float = math.inf
    ) -> list[Rewrite | None]:
        """A rewrite for each post, and None for each None. A post whose verdict is older than `max_age` has expired."""
        rewriter, oldest, size = self.rewriter(models), time.time() - max_age, self.settings.rewrite_batch_size
        texts = [post["text"] for post in posts if post and judged_at(post) >= oldest]
        version, outcomes = digest(rewriter.version, self.rules.version), dict[str, Outcome]()
        for start in range(0, len(texts), size):
            batch = list(dict.fromkeys(texts[start : start + size]))
            found = await self._cache.through("rewrite", version, batch, rewriter.rewrite, _lasting)
            outcomes |= zip(batch, found, strict=True)

        def answer(post: Flagged) -> Rewrite:
            expired = judged_at(post) < oldest
            outcome = rewriter.refuse_unread(post["text"], "expired") if expired else outcomes[post["text"]]
            return compose.rewrite(post, outcome, rewriter.version, self.rules.version)

        return [answer(post) if post else None for post in posts]
