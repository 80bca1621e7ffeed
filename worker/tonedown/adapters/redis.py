"""Redis, which only saves work: any failure counts as a miss, and a breaker keeps a dead server from costing time."""

import asyncio
import hashlib
import logging
import time
import zlib
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

import orjson
from redis import RedisError
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from tonedown.contract import metrics
from tonedown.contract.settings import Settings
from tonedown.pipeline.cache import Cache

_TIMEOUT_SECONDS = 1.0
_REST_SECONDS = 5
_log = logging.getLogger(__name__)
_Value = TypeVar("_Value")


def connect(settings: Settings) -> Redis | None:
    url = settings.redis_url.get_secret_value()
    if url == "off":
        return None
    options: dict[str, Any] = {"retry": Retry(NoBackoff(), 1), "protocol": 2}
    if settings.redis_password:
        options["password"] = settings.redis_password.get_secret_value()
    if settings.redis_ca_file and url.startswith("rediss:"):
        options["ssl_ca_certs"] = str(settings.redis_ca_file)
    client: Redis = Redis.from_url(url, **options)
    return client


def _seal(key: str, payload: bytes) -> bytes:
    """Tells an entry of ours from anything else that is stored under its key."""
    return b"%08x" % zlib.crc32(payload, zlib.crc32(key.encode()))


class RedisCache(Cache):
    def __init__(self, settings: Settings) -> None:
        self._redis, self._seconds = connect(settings), settings.cache_seconds
        self._rest_until = {"read": 0.0, "write": 0.0}  # a full server still answers reads
        self._pending: dict[str, asyncio.Task[dict[str, Any]]] = {}

    async def _attempt(self, action: str, call: Callable[[Redis], Awaitable[Any]]) -> Any:
        if not self._redis or time.monotonic() < self._rest_until[action]:
            return None
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                result = await call(self._redis)
        except (RedisError, OSError) as error:
            if not self._rest_until[action]:
                _log.warning("Redis failed to %s (%s); going on without it", action, type(error).__name__)
            self._rest_until[action], result = time.monotonic() + _REST_SECONDS, None
        else:
            self._rest_until[action] = 0.0
        metrics.SERVICE_UP.labels("redis").set(not any(self._rest_until.values()))
        return result

    async def _read(self, keys: list[str]) -> dict[str, Any]:
        with metrics.STAGE.labels("cache").time():
            entries = await self._attempt("read", lambda redis: redis.mget(keys)) if keys else None
        found = zip(keys, entries or (), strict=False)
        return {key: orjson.loads(entry[8:]) for key, entry in found if entry and entry[:8] == _seal(key, entry[8:])}

    async def _write(self, values: dict[str, Any]) -> None:
        def send(redis: Redis) -> Awaitable[Any]:
            pipeline = redis.pipeline(transaction=False)
            for key, value in values.items():
                payload = orjson.dumps(value)
                pipeline.execute_command("SET", key, _seal(key, payload) + payload, "EX", self._seconds)
            return pipeline.execute()

        if values:
            await self._attempt("write", send)

    async def through(
        self,
        kind: str,
        version: str,
        texts: Sequence[str],
        compute: Callable[[list[str]], Awaitable[list[_Value]]],
        keep: Callable[[_Value], bool] = bool,
    ) -> list[_Value]:
        """A value for each text: from Redis, from a batch that is already computing it, or else computed."""
        keys = [
            f"tonedown:{kind}:{version}:{hashlib.blake2b(text.encode(), digest_size=16).hexdigest()}" for text in texts
        ]
        tasks = {key: self._pending[key] for key in keys if key in self._pending}
        values = await self._read([key for key in keys if key not in tasks])
        tasks |= {key: self._pending[key] for key in keys if key in self._pending and key not in values}
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in values and key not in tasks}
        metrics.CACHE.labels(kind, "hit").inc(len(keys) - len(missing))
        metrics.CACHE.labels(kind, "miss").inc(len(missing))

        async def fill() -> dict[str, Any]:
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
        if self._redis:
            await self._redis.aclose()
