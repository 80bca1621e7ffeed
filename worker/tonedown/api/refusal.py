"""An answer other than 200. Each API words it in a shape of its own."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from tonedown.contract.errors import BadRecord, first_cause

_Shape = TypeVar("_Shape", bound=BaseModel)
_TOO_LARGE = ("record_too_large", "text_too_long")


class Refusal(Exception):
    def __init__(self, status: int, code: str, message: str, **details: Any) -> None:
        super().__init__(message)
        self.status, self.code, self.details = status, code, details


def of_record(error: BadRecord, place: str = "") -> Refusal:
    return Refusal(413 if error.code in _TOO_LARGE else 400, error.code, f"{place}{error}")


def parsed(body: bytes, shape: type[_Shape]) -> _Shape:
    try:
        return shape.model_validate_json(body)
    except ValidationError as error:
        raise Refusal(400, "invalid_request", first_cause(error)) from None
