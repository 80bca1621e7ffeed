"""The one hash behind versions, ids and cache keys."""

import hashlib
from functools import cache
from pathlib import Path

import orjson

_SOURCES = (".py", ".txt", ".toml", ".pbtxt")


def digest(*parts: object, size: int = 8) -> str:
    """`size` bytes, in hex. The parts are anything that JSON can hold."""
    return hashlib.blake2b(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS), digest_size=size).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def source_digest(*paths: Path | str) -> str:
    """Of the package's own code and data in these files and folders, wherever it is installed.

    Versions are made from this, so that none has to be raised by hand.
    """
    found = (sorted(path.rglob("*")) if path.is_dir() else [path] for path in map(Path, paths))
    return digest([(file.name, file_digest(file)) for files in found for file in files if file.suffix in _SOURCES])
