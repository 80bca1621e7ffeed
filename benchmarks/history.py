"""`report` and `explain` on few and on many verdicts, against a count made while they are written."""

import asyncio
import json
import os
import random
import sys
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import orjson
import psutil
from confluent_kafka import Producer

from tonedown.adapters.kafka import topics
from tonedown.app.local import servers
from tonedown.app.local.child import HOST, free_port
from tonedown.config.settings import Settings
from tonedown.contract.categories import CATEGORIES

_SIZES = (10_000, 1_000_000)


def _write(settings: Settings, count: int) -> Counter[str]:
    """One in a hundred is written twice."""
    verdict = json.loads((Path(__file__).parents[1] / "examples/messages/verdict.json").read_bytes())
    verdict |= {
        "moderated_at": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}.000Z",
        "categories": dict.fromkeys(CATEGORIES, 0.123456),
    }
    producer, counts = Producer({"bootstrap.servers": settings.brokers, "partitioner": "murmur2"}), Counter[str]()
    for number, decision in enumerate(random.Random(0).choices(["allow", "review", "flag"], [90, 3, 7], k=count)):
        counts[decision] += 1
        verdict["source"]["offset"] = number
        value = orjson.dumps(verdict | {"id": f"p{number}", "verdict_id": f"{number:032x}", "decision": decision})
        for _ in range(1 + (number % 100 == 0)):
            producer.produce(settings.moderated_topic, value, f"p{number}")
        if number % 20_000 == 0:
            producer.flush()
    producer.flush()
    return counts


def _run(settings: Settings, command: str, folder: str) -> tuple[str, dict[str, list[dict[str, object]]]]:
    started, arguments = time.monotonic(), [sys.executable, "-m", "tonedown", *command.split(), "--json"]
    environment, peak = os.environ | {"TONEDOWN_BROKERS": settings.brokers}, 0
    with (path := Path(folder, "output.json")).open("wb") as output:
        child = psutil.Popen(arguments, env=environment, stdout=output, cwd=folder)
        while child.poll() is None:
            peak = max(peak, child.memory_info().rss >> 20)
            time.sleep(0.05)
    return f"{time.monotonic() - started:.1f}, {peak}", json.loads(path.read_bytes())


def _with_verdicts(count: int) -> dict[str, object]:
    settings, post = Settings(brokers=f"{HOST}:{(port := free_port())}"), f"p{count // 2}"
    commands = {
        "report": "report --since 7d",
        "explain": f"explain {post}",
        "explain --key": f"explain {post} --key {post}",
    }
    with tempfile.TemporaryDirectory() as folder:
        kafka = servers.kafka(port, Path(folder), settings.cache_dir)
        try:
            kafka.wait_ready()
            asyncio.run(topics.create(settings))
            counts = _write(settings, count)
            runs = {name: _run(settings, command, folder) for name, command in commands.items()}
        finally:
            kafka.stop(0)
    if runs["report"][1]["summary"] != [{"posts": count, **counts}]:
        sys.exit("the report's counts are wrong")
    return {f"{count:,} verdicts: {name}, seconds and peak MB": cost for name, (cost, _) in runs.items()}


def measure() -> dict[str, object]:
    return {name: figure for count in _SIZES for name, figure in _with_verdicts(count).items()}
