"""The pipeline with its models in this process, for `check` and `evaluate`."""

from functools import cached_property

from tonedown.contract.settings import Settings
from tonedown.pipeline.moderate import Pipeline
from tonedown.rewrite.rewriter import Rewriter
from tonedown.serving import repository
from tonedown.serving.in_process import InProcess


class Offline:
    def __init__(self, settings: Settings, rewrites: bool) -> None:
        self.pipeline = Pipeline(settings)
        self.models = InProcess(repository.build(settings, members_only=not rewrites), members_only=not rewrites)
        self.detector = self.pipeline.detector(self.models)

    @cached_property
    def rewriter(self) -> Rewriter:
        return self.pipeline.rewriter(self.models)
