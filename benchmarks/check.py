"""`tonedown check` from its start to its exit, once the models are built."""

import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from statistics import median

import orjson
import traffic

from tonedown.config.settings import Settings
from tonedown.serving import repository

_POSTS = 5_000


def _seconds(texts: list[str], *options: str) -> float:
    lines = b"".join(orjson.dumps({"text": text}) + b"\n" for text in texts)
    started, command = time.monotonic(), [sys.executable, "-m", "tonedown", "check", "-", *options]
    subprocess.run(command, input=lines, stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - started


def measure(data: Path) -> dict[str, object]:
    repository.build(Settings())
    singles = {"one harmless post": "See you there on Friday.", "one with a rewrite": "It is at 3, not 4, you moron."}
    figures = {f"{name}, seconds": median(_seconds([text]) for _ in range(3)) for name, text in singles.items()}
    posts = list(islice(traffic.mixed(data), _POSTS))
    return figures | {f"{_POSTS:,} posts with no rewrites, a second": round(_POSTS / _seconds(posts, "--no-rewrite"))}
