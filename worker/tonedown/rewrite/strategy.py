"""What a rewrite strategy is. It only proposes; the gate decides."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import NamedTuple

from tonedown.contract.models import Models
from tonedown.rewrite.sentences import Sentence

Proposals = Sequence[list[str] | None]  # for each sentence, best first; None where it could not be asked this time


class Strategy(NamedTuple):
    propose: Callable[[Sequence[Sentence], Models], Awaitable[Proposals]]
    models: tuple[str, ...] = ()  # what it needs besides the gate's
    free: bool = False  # it was never taught to change little, so it is held to a few new words
    trained_by: str = ""  # the command that makes its models, if they do not ship
    any_language: bool = False
    options: tuple[object, ...] = ()  # the settings that change what it writes

    @property
    def source(self) -> str:
        """The file that defines it, which is part of the rewriter's version."""
        return inspect.getfile(self.propose.func if isinstance(self.propose, partial) else self.propose)
