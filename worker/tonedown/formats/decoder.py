"""What a record format is: one class that turns a record's bytes into a post's parts."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from tonedown.contract.errors import Unscorable
from tonedown.contract.settings import Settings


class Decoded(NamedTuple):
    id: str | None  # without one, the record's key or place serves
    text: str
    original: object  # the verdict's `post`: anything that JSON can hold


class Decoder(ABC):
    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def decode(self, value: bytes) -> Decoded:
        """Raises `BadRecord` for what is no post, and `Unscorable` for what may be one."""


def utf8(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError as error:
        raise Unscorable("invalid_utf8", f"byte {error.start} is not valid UTF-8") from None
