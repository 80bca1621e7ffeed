"""The desk on held posts: how fast it takes them in from Kafka, its memory, and the page's answers."""

import asyncio
import contextlib
import json
import random
import statistics
import tempfile
import time
import urllib.request
import uuid
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import orjson
import psutil
import psycopg
from confluent_kafka import Producer
from sqlalchemy import make_url

from tonedown.adapters.kafka import groups, topics
from tonedown.app.bench.posts import generated
from tonedown.app.local import servers, stack
from tonedown.app.local.child import HOST, Child, free_port
from tonedown.config.settings import Settings

_SIZES = (20_000, 1_000_000)
_KINDS = {("flag", "insult"): 55, ("flag", "threat"): 4, ("review", "scam"): 40, ("review", "self_harm"): 1}


def _write(settings: Settings, count: int) -> None:
    verdict = json.loads((Path(__file__).parents[1] / "examples/messages/verdict.json").read_bytes())
    producer, rng = Producer({"bootstrap.servers": settings.brokers, "partitioner": "murmur2"}), random.Random(0)
    texts, started = list(islice(generated(), 50_000)), int(1000 * time.time()) - 100 * count
    for number, (decision, rule) in enumerate(rng.choices([*_KINDS], [*_KINDS.values()], k=count)):
        verdict["source"] |= {"offset": number, "timestamp": started + 100 * number}
        verdict |= {"id": f"p{number}", "verdict_id": f"{rng.getrandbits(128):032x}", "decision": decision}
        verdict |= {"rule": rule, "fired": [verdict["fired"][0] | {"name": rule, "action": decision}]}
        verdict |= {
            name: f"{name}{rng.randrange(n)}" for name, n in (("author", 10**5), ("thread", 10**4), ("channel", 20))
        }
        verdict |= {
            "moderated_at": "2100-01-01T00:00:00.000Z",
            "post": {"id": verdict["id"], "text": rng.choice(texts)},
        }
        producer.produce(settings.moderated_topic, orjson.dumps(verdict), verdict["id"])
        if number % 20_000 == 0:
            producer.flush()
    producer.flush()


def _intake(settings: Settings, desk: Child, count: int) -> dict[str, object]:
    started, process, memory = time.monotonic(), psutil.Process(desk.process.pid), 0
    while asyncio.run(groups.of_group(settings, settings.desk_group, settings.moderated_topic)).done < count:
        memory = max(memory, process.memory_info().rss >> 20)
        time.sleep(1)
    return {"verdicts a second": round(count / (time.monotonic() - started)), "peak MB": memory}


def _answers(settings: Settings, count: int) -> dict[str, object]:
    rng, opener, figures = random.Random(1), urllib.request.build_opener(urllib.request.ProxyHandler({})), {}
    routes = {
        "the queue": lambda: "queue",
        "a channel's queue": lambda: f"queue?channel=channel{rng.randrange(20)}",
        "an author's flags": lambda: f"queue?state=flagged&author=author{rng.randrange(10**5)}",
        "a post by id": lambda: f"post?id=p{rng.randrange(count)}",
        "a post's copies": lambda: f"copies?id=p{rng.randrange(count)}",
    }
    for name, route in routes.items():
        times = []
        for _ in range(30):
            started = time.monotonic()
            opener.open(f"http://{HOST}:{settings.desk_port}/api/{route()}").read()
            times.append(1000 * (time.monotonic() - started))
        figures[f"{name}, median and slowest ms"] = f"{statistics.median(times):.0f}, {max(times):.0f}"
    return figures


@contextlib.contextmanager
def _scratch_database(server: str) -> Iterator[str]:
    """Create a database on a PostgreSQL server, yield its URL, and drop it."""
    name = f"tonedown_benchmark_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield make_url(server).set(database=name).render_as_string(hide_password=False)
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def _with_posts(count: int, postgresql: str | None) -> dict[str, object]:
    database = _scratch_database(postgresql) if postgresql else contextlib.nullcontext()
    with database as url, tempfile.TemporaryDirectory() as folder:
        settings = Settings(brokers=f"{HOST}:{(port := free_port())}", desk_port=free_port(), desk_db=url)
        children = [servers.kafka(port, Path(folder), settings.cache_dir)]
        try:
            children[0].wait_ready()
            asyncio.run(topics.create(settings))
            _write(settings, count)
            children.append(desk := stack.desk(settings, Path(folder), stack.variables(settings)))
            desk.wait_ready()
            return _intake(settings, desk, count) | _answers(settings, count)
        finally:
            for child in reversed(children):
                child.stop(0)


def measure(postgresql: str | None) -> dict[str, object]:
    """Time the desk on SQLite, or on the PostgreSQL server at that URL."""
    return {f"{n:,} posts: {name}": figure for n in _SIZES for name, figure in _with_posts(n, postgresql).items()}
