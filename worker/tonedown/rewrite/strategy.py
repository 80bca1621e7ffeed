"""What a rewrite strategy is. It only proposes; the gate decides."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import NamedTuple

from tonedown.contract.models import Models
from tonedown.rewrite.sentences import Sentence


class Strategy(NamedTuple):
    propose: Callable[[Sequence[Sentence], Models], Awaitable[list[list[str]]]]  # for each sentence, best first
    models: tuple[str, ...] = ()  # what it needs besides the gate's
    free: bool = False  # nothing limits what it writes, so it is checked for what it adds
    trained_by: str = ""  # the command that makes its models, if they do not ship

    @property
    def source(self) -> str:
        """The file that defines it, which is part of the rewriter's version."""
        return inspect.getfile(self.propose.func if isinstance(self.propose, partial) else self.propose)
