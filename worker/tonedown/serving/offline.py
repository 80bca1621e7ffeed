"""The stream's pipeline with no servers, for `check` and `evaluate`."""

from collections.abc import Sequence
from functools import cached_property

from tonedown.detect.detector import Detector
from tonedown.detect.ensemble import Ensemble
from tonedown.detect.policy import Policy
from tonedown.messages import Rewrite
from tonedown.moderate import Result, rewrite_message
from tonedown.rewrite.rewriter import Rewriter
from tonedown.serving import repository
from tonedown.serving.in_process import InProcess
from tonedown.settings import Settings


class Offline:
    def __init__(self, settings: Settings, rewrites: bool) -> None:
        self._settings, policy = settings, Policy.load(settings.policy)
        self.models = InProcess(repository.build(settings, members_only=not rewrites), members_only=not rewrites)
        self.detector = Detector(Ensemble(self.models, settings.cascade_at), policy)

    @cached_property
    def rewriter(self) -> Rewriter:
        return Rewriter(self.detector, self.models, self._settings)

    async def rewrites(self, results: Sequence[Result]) -> list[Rewrite | None]:
        """One for each flagged post, and None for every other."""
        flagged = {
            i: (r.verdict, r.text) for i, r in enumerate(results) if r.verdict and r.verdict["decision"] == "flag"
        }
        texts, size = [text for _, text in flagged.values()], self._settings.rewrite_batch_size
        outcomes = [
            o for start in range(0, len(texts), size) for o in await self.rewriter.rewrite(texts[start : start + size])
        ]
        stamp = self.rewriter.version, self.detector.policy.version
        made = {i: rewrite_message(*flagged[i], outcome, *stamp) for i, outcome in zip(flagged, outcomes, strict=True)}
        return [made.get(index) for index in range(len(results))]
