"""What rules in plain words and behaviour cost in verdicts a second, and how Redis grows over half a million posts."""

import asyncio
import random
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import median

import redis
import tomli_w
import traffic

from tonedown.adapters.redis.cache import RedisCache
from tonedown.app.bench.load import offer
from tonedown.app.local import stack
from tonedown.behaviour.check import check
from tonedown.behaviour.sighting import Sighting
from tonedown.config.policy import Policy
from tonedown.config.settings import Settings
from tonedown.detect.decide import decide
from tonedown.detect.rules import Rules
from tonedown.english import ENGLISH
from tonedown_lab.corpora import written_rules
from tonedown_lab.evaluation.plain_rules import GIVEN

_ROUNDS, _POSTS = 3, 1_200
_BEHAVIOUR = {"behaviour": {"copies": {}, "strikes": {"days": 0.02}, "targeting": {"seconds": 600}}}
_HISTORY, _A_SECOND, _BATCH, _AUTHORS = 500_000, 50, 250, 50_000


def _policies() -> dict[str, dict[str, object]]:
    rules = {
        f"rule{number}": {"says": rule.wordings[0], "breaks": rule.breaks[:GIVEN], "keeps": rule.keeps[:GIVEN]}
        for number, rule in enumerate(written_rules.written("test")[:10])
    }
    return {
        "neither": {"quoted": "review"},
        "ten rules in plain words": {"rules": rules},
        "all three behaviours": _BEHAVIOUR,
    }


def _rates(settings: Settings, policy: Path, data: Path) -> dict[str, object]:
    """Take the policies in turns, on one running worker."""
    posts, rates = traffic.mixed(data), {name: list[float]() for name in _policies()}
    for _ in range(_ROUNDS):
        for name, keys in _policies().items():
            policy.write_text(tomli_w.dumps(keys), encoding="utf-8")
            time.sleep(3)
            asyncio.run(offer(settings, list(islice(posts, 50))))  # which reads the rules' examples
            rates[name].append(asyncio.run(offer(settings, list(islice(posts, _POSTS)))).rate)
    return {f"{name}: posts a second": round(median(own)) for name, own in rates.items()}


async def _growth(settings: Settings, data: Path) -> dict[str, object]:
    """Count the behaviours alone, with no models, over a history that is many windows long."""
    (client := redis.Redis.from_url(settings.redis_url.get_secret_value(), protocol=2)).flushall()
    rules, cache, rng = Rules(Policy.model_validate(_BEHAVIOUR), ENGLISH), RedisCache(settings), random.Random(0)
    words = " ".join(islice(traffic.mixed(data), 10_000)).split()
    allowed, flagged = decide({}, rules), decide({"block": 1}, rules)
    megabytes, seconds = list[int](), 0.0
    for start in range(0, _HISTORY, _BATCH):
        batch = {}
        for number in range(start, start + _BATCH):
            author, other = (f"u{rng.randrange(_AUTHORS)}" for _ in range(2))
            text = " ".join([f"@{other}"] * (number % 5 == 0) + rng.choices(words, k=13))
            seen = Sighting(str(number), str(number), author, 1000 * number // _A_SECOND, number, text, rules)
            batch[seen] = flagged if number % 30 == 0 else allowed
        started = time.perf_counter()
        if not (await check(batch, rules.widest_behaviour, cache.events))[1]:
            raise SystemExit("Redis failed")
        seconds += time.perf_counter() - started
        if (start + _BATCH) % (_HISTORY // 5) == 0:
            megabytes.append(round(client.info("memory")["used_memory"] / 1e6))
    await cache.close()
    return {
        "counting behaviour alone, µs a post": round(1e6 * seconds / _HISTORY),
        f"Redis MB after each fifth of {_HISTORY:,} posts": str(megabytes),
        "keys evicted": client.info("stats")["evicted_keys"],
    }


def measure(data: Path) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as scratch:
        (policy := Path(scratch, "policy.toml")).write_text("# The defaults.")
        with stack.temporary(Settings(policy=policy, author_field="id"), roles=("classify",)) as (settings, _):
            return _rates(settings, policy, data) | asyncio.run(_growth(settings, data))
