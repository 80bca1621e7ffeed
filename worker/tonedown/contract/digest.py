"""The one hash behind versions, ids and cache keys."""

import hashlib
from pathlib import Path

import orjson


def digest(*parts: object, size: int = 8) -> str:
    """`size` bytes, in hex. The parts are anything that JSON can hold."""
    return hashlib.blake2b(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS), digest_size=size).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
