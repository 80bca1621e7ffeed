"""What each of the two agents reads, and the step that it runs."""

from functools import partial
from typing import Literal, NamedTuple

from tonedown.clients.cache import Cache, CachedScorer
from tonedown.clients.triton import Triton
from tonedown.detect.detector import Detector
from tonedown.detect.ensemble import Ensemble
from tonedown.detect.policy import Policy
from tonedown.rewrite.rewriter import Rewriter
from tonedown.settings import Settings
from tonedown.stream.classify import classify
from tonedown.stream.outputs import Step
from tonedown.stream.rewrite import rewrite

RoleName = Literal["classify", "rewrite"]


class Role(NamedTuple):
    topic: str
    group: str
    batch_size: int
    step: Step


def role(name: RoleName, triton: Triton, cache: Cache, settings: Settings) -> Role:
    """Each batch picks its own Triton server, and gets a detector for that server's models."""
    policy = Policy.load(settings.policy)

    async def detector() -> Detector:
        return Detector(CachedScorer(Ensemble(await triton.pick(), settings.cascade_at), cache), policy)

    async def rewriter() -> Rewriter:
        models = await triton.pick()
        return Rewriter(Detector(CachedScorer(Ensemble(models, settings.cascade_at), cache), policy), models, settings)

    if name == "classify":
        step = partial(classify, detector=detector, settings=settings)
        return Role(settings.topic, settings.classify_group, settings.batch_size, step)
    step = partial(rewrite, new_rewriter=rewriter, cache=cache, settings=settings)
    return Role(settings.flagged_topic, settings.rewrite_group, settings.rewrite_batch_size, step)
