"""Try each service as a worker would. Each check returns what it found, or raises `Fatal` with how to fix it."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

import aiohttp
from redis import AuthenticationError

from tonedown.adapters.kafka import connect, follow, topics
from tonedown.adapters.redis import connection as redis
from tonedown.adapters.triton.pool import Triton
from tonedown.adapters.web import address
from tonedown.app import selfcheck
from tonedown.config.settings import Settings
from tonedown.contract.errors import BadRecord, Fatal, MissingText, TryAgain
from tonedown.contract.models import member_names
from tonedown.formats.posts import PostReader
from tonedown.pipeline.moderate import Pipeline
from tonedown.rewrite import strategies

_TRIED = 50  # of each partition


async def _policy(settings: Settings) -> str:
    if lack := (pipeline := Pipeline(settings)).lacking_field:
        raise Fatal(lack)
    return f"{settings.policy or 'the default'}, version {pipeline.rules.version}"


async def _kafka(settings: Settings) -> str:
    async with connect.admin(settings) as admin:
        brokers = (await admin.describe_cluster())["brokers"]
    partitions = await topics.require(settings, settings.worker_topics)
    readers = sum(partition.topic == settings.topic for partition in partitions)
    return f"{len(brokers)} broker(s) and the workers' topics; {settings.topic} has room for {readers} replicas"


async def _posts(settings: Settings) -> str:
    reader, posts, errors = PostReader(settings), 0, list[BadRecord]()
    async for batch in follow.batches(settings, settings.topic, False, earlier=lambda _, end: end - _TRIED):
        for record in (record for record in batch if record.value is not None):
            try:
                reader.read(record)
                posts += 1
            except BadRecord as error:
                errors.append(error)
            except TryAgain as error:
                raise Fatal(str(error)) from None
    summary = f"{posts} of the latest {posts + len(errors)} records are posts"
    if errors and not posts:
        if isinstance(last := errors[-1], MissingText):
            raise Fatal(f"{summary}: {last}; it has {', '.join(last.fields())}: check TONEDOWN_TEXT_FIELD")
        raise Fatal(f"{summary}: {last}")
    return summary + (f"; of another, {errors[-1]}" if errors else "")


async def _triton(settings: Settings) -> str:
    triton = Triton(settings, members_only=False)
    try:
        versions = (await triton.pick()).versions
    except TryAgain as error:
        raise Fatal(f"{error}; check TONEDOWN_TRITON_URL, its TLS settings and the server's log") from None
    finally:
        await triton.close()
    if lack := strategies.lacking(settings.strategies, versions):
        raise Fatal(lack)
    return f"the members {', '.join(member_names(versions).values())} and the rewriter's models answer"


async def _redis(settings: Settings) -> str:
    if settings.redis_url.get_secret_value() == "off":
        return "off"
    try:
        async with asyncio.timeout(5), contextlib.aclosing(await redis.connect(settings)) as client:
            await client.set("tonedown:doctor", "", ex=1)
    except AuthenticationError:
        raise Fatal("Redis refused the login: check TONEDOWN_REDIS_PASSWORD") from None
    except redis.WhichMaster as error:
        raise Fatal(str(error)) from None
    except redis.FAILURES as error:
        advice = "check TONEDOWN_REDIS_URL, TONEDOWN_REDIS_CA_FILE and its memory, or set the URL to off"
        raise Fatal(f"cannot write to Redis ({type(error).__name__}): {advice}") from None
    return "takes writes"


async def _desk(settings: Settings) -> str:
    desk = address(settings.desk_host, settings.desk_port)
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(5), raise_for_status=True) as session,
            session.get(f"{desk}/status") as answer,
        ):
            status = await answer.json()
    except (aiohttp.ClientError, TimeoutError):
        if settings.webhook_url:
            raise Fatal(f"no desk answers at {desk}, and only a desk calls the webhook") from None
        return f"none at {desk}; the workers need none"
    if status["errors"]:
        raise Fatal("; ".join(status["errors"]))
    if status["webhook_error"]:
        waiting = f"{status['webhook_waiting']} outcome(s) wait"
        raise Fatal(f"the webhook fails ({status['webhook_error']}), and {waiting}: check TONEDOWN_WEBHOOK_URL")
    return f"{status['waiting']} post(s) wait for a moderator"


CHECKS: dict[str, Callable[[Settings], Awaitable[str]]] = {
    "policy": _policy,
    "kafka": _kafka,
    "posts": _posts,
    "triton": _triton,
    "redis": _redis,
    "desk": _desk,
    "gpu": lambda settings: asyncio.to_thread(selfcheck.on_a_new_gpu, settings),
}
