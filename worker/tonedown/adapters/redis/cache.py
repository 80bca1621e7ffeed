"""The cache in Redis, which only saves work: any failure counts as a miss.

A suggestion repeats most of its post. So each value is encrypted with a secret that only its text gives, and Redis
holds no text that would have to be found and deleted when a post is erased.
"""

import asyncio
import contextlib
import hashlib
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeVar

import orjson
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from redis.asyncio import Redis

from tonedown.adapters.redis.connection import Connection
from tonedown.adapters.redis.events import RedisEventLog
from tonedown.config.settings import Settings
from tonedown.contract import metrics
from tonedown.contract.digest import digest
from tonedown.pipeline.cache import Cache

_NONCE_BYTES = 12
_Value = TypeVar("_Value")


class _Entry(NamedTuple):
    """Where a text's value is stored, and the secret that encrypts it. Both are halves of one hash of the text."""

    key: str
    secret: bytes

    @classmethod
    def of(cls, kind: str, version: str, text: str) -> Self:
        hashed = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=32).digest()
        return cls(f"tonedown:{kind}:{version}:{hashed[:16].hex()}", hashed[16:])

    def seal(self, value: object) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + AESGCM(self.secret).encrypt(nonce, orjson.dumps(value), self.key.encode())

    def open(self, sealed: bytes) -> Any:
        """Return the value. Raises `InvalidTag` or `ValueError` for anything else that is stored under the key."""
        return orjson.loads(
            AESGCM(self.secret).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], self.key.encode())
        )


class RedisCache(Cache):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._connection, self._seconds = Connection(settings), settings.cache_seconds
        if not self._connection.off:
            self.events = RedisEventLog(self._connection, digest(settings.topic, settings.classify_group, size=4))
        self._pending: dict[_Entry, asyncio.Task[dict[_Entry, Any]]] = {}

    async def _read(self, entries: list[_Entry]) -> dict[_Entry, Any]:
        keys, stored, values = [entry.key for entry in entries], None, {}
        with metrics.STAGE.labels("cache").time():
            if keys:
                stored = await self._connection.attempt(
                    "read", lambda redis: getattr(redis, "mget_nonatomic", redis.mget)(keys)
                )
        for entry, sealed in zip(entries, stored or (), strict=False):
            if sealed:
                with contextlib.suppress(InvalidTag, ValueError):
                    values[entry] = entry.open(sealed)
        return values

    async def _write(self, values: dict[_Entry, Any]) -> None:
        def send(redis: Redis) -> Awaitable[Any]:
            pipeline = redis.pipeline(transaction=False)
            for entry, value in values.items():
                pipeline.execute_command("SET", entry.key, entry.seal(value), "EX", self._seconds)
            return pipeline.execute()

        if values:
            await self._connection.attempt("write", send)

    async def recall(self, kind: str, version: str, texts: Sequence[str]) -> dict[str, Any]:
        keys = {_Entry.of(kind, version, text): text for text in texts}
        return {keys[key]: value for key, value in (await self._read(list(keys))).items()}

    async def remember(self, kind: str, version: str, values: Mapping[str, Any]) -> None:
        await self._write({_Entry.of(kind, version, text): value for text, value in values.items()})

    async def through(
        self,
        kind: str,
        version: str,
        texts: Sequence[str],
        compute: Callable[[list[str]], Awaitable[list[_Value]]],
        keep: Callable[[_Value], bool] = bool,
    ) -> list[_Value]:
        """Return a value for each text: from Redis, from a batch that is already computing it, or else computed."""
        keys = [_Entry.of(kind, version, text) for text in texts]
        tasks = {key: self._pending[key] for key in keys if key in self._pending}
        values = await self._read([key for key in keys if key not in tasks])
        tasks |= {key: self._pending[key] for key in keys if key in self._pending and key not in values}
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in values and key not in tasks}
        metrics.CACHE.labels(kind, "hit").inc(len(keys) - len(missing))
        metrics.CACHE.labels(kind, "miss").inc(len(missing))

        async def fill() -> dict[_Entry, Any]:
            try:
                computed = dict(zip(missing, await compute(list(missing.values())), strict=True))
                await self._write({key: value for key, value in computed.items() if keep(value)})
                return computed
            finally:
                for key in missing:
                    del self._pending[key]

        if missing:
            started = dict.fromkeys(missing, asyncio.create_task(fill()))
            self._pending |= started
            tasks |= started
        # Shielded, because a batch that is abandoned must not take another's results with it.
        for computed in await asyncio.gather(*map(asyncio.shield, set(tasks.values()))):
            values |= computed
        return [values[key] for key in keys]

    async def close(self) -> None:
        await self._connection.close()
