"""Keep the local stack's servers running."""

import asyncio
import time
from typing import NoReturn

from tonedown.adapters.triton import pool
from tonedown.app import show
from tonedown.app.local.child import Child
from tonedown.config.settings import Settings

_SERVERS = ("Kafka", "Redis", "Triton", "API", "desk")
_PROBE_SECONDS = 5
_REST_SECONDS = 5  # between two starts of one server


def supervise(children: list[Child], settings: Settings) -> NoReturn:
    """Restart servers that fail. A worker that exits is only reported, since a restart would not fix its cause."""
    watched, started, probed_at = list(children), dict.fromkeys(children, 0.0), time.monotonic()
    while True:
        time.sleep(0.5)
        if time.monotonic() - probed_at > _PROBE_SECONDS:
            if asyncio.run(pool.probe(settings.model_copy(update={"triton_timeout": 2})))[0] == "broken":
                next(child for child in children if child.name == "Triton").stop(0)
            probed_at = time.monotonic()
        for child in [child for child in watched if child.process.poll() is not None]:
            if child.name not in _SERVERS:
                show.problem(f"{child.name} has exited (see {child.log})")
                watched.remove(child)
            elif time.monotonic() - started[child] > _REST_SECONDS:
                show.problem(f"{child.name} has failed (see {child.log}); starting it again")
                child.stop(0)  # whatever it left behind
                child.start()
                started[child] = time.monotonic()
