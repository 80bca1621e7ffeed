"""The one hash behind versions, ids and cache keys."""

import hashlib

import orjson


def digest(*parts: object, size: int = 8) -> str:
    """`size` bytes, in hex. The parts are anything that JSON can hold."""
    return hashlib.blake2b(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS), digest_size=size).hexdigest()
