"""What an API module gives the server for each of its POST routes."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from fastapi import Request

from tonedown.api.refusal import Refusal
from tonedown.api.service import Service


class Route(NamedTuple):
    path: str
    answer: Callable[[Service, Request, bytes], Awaitable[object]]  # its docstring goes into the OpenAPI description
    takes: Any  # the types of its body and its answer, for that description
    gives: Any
    word: Callable[[Refusal], object]
