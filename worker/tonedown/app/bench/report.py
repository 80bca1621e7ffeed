"""What `tonedown bench` measures, on a local stack of its own with one classify worker."""

import asyncio
import time
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from statistics import median

import psutil

from tonedown.app.bench import posts
from tonedown.app.bench.load import offer
from tonedown.app.local import stack
from tonedown.app.local.child import Child
from tonedown.config.settings import Settings
from tonedown.english import ENGLISH
from tonedown.text.identify import identify

_ROUNDS = 3


def _process_tree(child: Child) -> list[psutil.Process]:
    process = psutil.Process(child.process.pid)
    return [process, *process.children(recursive=True)]


def cpu_seconds(child: Child) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in _process_tree(child))


def _microseconds(action: Callable[[int], object], count: int) -> int:
    started = time.process_time()
    for index in range(count):
        action(index)
    return round(1e6 * (time.process_time() - started) / count)


def text_stages(texts: Sequence[str]) -> dict[str, int]:
    """Return each text stage's CPU microseconds a post, in this process and with warm caches, as a worker has."""
    for text in texts:
        ENGLISH.clean(text)
    return {
        "cleaning": _microseconds(lambda index: ENGLISH.clean(texts[index]), len(texts)),
        "language detection": _microseconds(lambda index: identify(texts[index], ENGLISH), len(texts)),
    }


def latency(settings: Settings, texts: Sequence[str], rate: float) -> dict[str, object]:
    waits = asyncio.run(offer(settings, texts, rate)).latencies
    shares = {"p50 ms": 0.5, "p99 ms": 0.99}
    return {"posts a second": round(rate)} | {n: round(1000 * waits[int(s * len(waits))]) for n, s in shares.items()}


def measure(
    settings: Settings, file: Path | None, count: int, rate: float | None, seconds: float
) -> dict[str, list[dict[str, object]]]:
    source = posts.from_file(file, settings) if file else posts.generated()
    warm_up, *rounds = (list(islice(source, size)) for size in (count // 4, *[count] * _ROUNDS))
    with stack.temporary(settings, roles=("classify",)) as (local, children):
        asyncio.run(offer(local, warm_up))
        before = [cpu_seconds(child) for child in children]
        rates = [asyncio.run(offer(local, texts)).rate for texts in rounds]
        usage: list[dict[str, object]] = [
            {
                "stage": child.name,
                "CPU µs a post": round(1e6 * (cpu_seconds(child) - start) / (count * _ROUNDS)),
                "memory MB": round(sum(process.memory_full_info().pss for process in _process_tree(child)) / 1e6),
            }
            for child, start in zip(children, before, strict=True)
        ]
        rate = rate or median(rates) / 2
        waits = latency(local, list(islice(source, max(round(rate * seconds), 1))), rate)
    stages = text_stages(rounds[0]).items()
    usage += [{"stage": f"  of which {name}", "CPU µs a post": cost, "memory MB": None} for name, cost in stages]
    full: dict[str, object] = {
        "verdicts a second": round(median(rates)),
        "slowest round": round(min(rates)),
        "fastest round": round(max(rates)),
        "characters a post": round(sum(map(len, rounds[0])) / count),
        "cores": psutil.cpu_count(),
    }
    return {"full load": [full], "latency": [waits], "cost": usage}
