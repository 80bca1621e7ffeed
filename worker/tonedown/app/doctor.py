"""Try each service as a worker would. Each check returns what it found, or raises `Fatal` with how to mend it."""

import asyncio
from collections.abc import Awaitable, Callable

from redis import AuthenticationError, RedisError

from tonedown.clients import cache, kafka, topics
from tonedown.clients.triton import Triton
from tonedown.detect.policy import Policy
from tonedown.errors import Fatal, TryAgain
from tonedown.models import member_names
from tonedown.rewrite import strategies
from tonedown.settings import Settings


async def _policy(settings: Settings) -> str:
    return f"{settings.policy or 'the default'}, version {Policy.load(settings.policy).version}"


async def _kafka(settings: Settings) -> str:
    async with kafka.admin(settings) as admin:
        brokers = (await admin.describe_cluster())["brokers"]
    partitions = await topics.require(settings, settings.topics)
    readers = sum(partition.topic == settings.topic for partition in partitions)
    return f"{len(brokers)} broker(s) and all five topics; {settings.topic} has room for {readers} replicas"


async def _triton(settings: Settings) -> str:
    triton = Triton(settings, members_only=False)
    try:
        versions = (await triton.pick()).versions
    except TryAgain as trouble:
        raise Fatal(f"{trouble}; check TONEDOWN_TRITON_URL, its TLS settings and the server's log") from None
    finally:
        await triton.close()
    if lack := strategies.lacking(settings.strategies, versions):
        raise Fatal(lack)
    return f"the members {', '.join(member_names(versions).values())} and the rewriter's models answer"


async def _redis(settings: Settings) -> str:
    if not (client := cache.connect(settings)):
        return "off"
    try:
        async with asyncio.timeout(5):
            await client.set("tonedown:doctor", "", ex=1)
    except AuthenticationError:
        raise Fatal("Redis refused the login: check TONEDOWN_REDIS_PASSWORD") from None
    except (RedisError, OSError) as error:
        advice = "check TONEDOWN_REDIS_URL, TONEDOWN_REDIS_CA_FILE and its memory, or set the URL to off"
        raise Fatal(f"cannot write to Redis ({type(error).__name__}): {advice}") from None
    finally:
        await client.aclose()
    return "takes writes"


CHECKS: dict[str, Callable[[Settings], Awaitable[str]]] = {
    "policy": _policy,
    "kafka": _kafka,
    "triton": _triton,
    "redis": _redis,
}
