"""Time against length for awkward text, without the models, and the time to refuse input past each limit."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence
from functools import partial

from tonedown.cli import show
from tonedown.detect.detector import Detector
from tonedown.detect.policy import Policy
from tonedown.detect.scores import MemberScores, class_scores
from tonedown.errors import BadRecord
from tonedown.files import Row
from tonedown.posts import parse
from tonedown.settings import Settings

_UNITS = [
    "The beans grow. ",
    "a",
    "a ",
    "a.",
    "1",
    "*",
    "\u0301",
    "e\u0301\u0336",
    "\u200b",
    "😂",
    "&amp;",
    "#a",
    "@a.",
    "www.",
]
_REFUSED = {
    "text": b'{"text": "%s"}' % (b"a" * 200_000),
    "record": b"[" * 1_000_000,
    "depth": b'{"x": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
}


class _NoModels:
    version = ""

    async def score(self, windows: Sequence[str]) -> list[MemberScores | None]:
        return [{"none": class_scores(1, 0, 0)}] * len(windows)


def _milliseconds(action: Callable[[], object]) -> float:
    taken = []
    for _ in range(3):
        started = time.perf_counter()
        with contextlib.suppress(BadRecord):
            action()
        taken.append(1000 * (time.perf_counter() - started))
    return sorted(taken)[1]


def main() -> None:
    detector, rows = Detector(_NoModels(), Policy(block=["cheap pills"])), []
    for unit in _UNITS:
        texts = [(unit * size)[:size] for size in (4_000, 40_000)]
        short, long = (_milliseconds(lambda text=text: asyncio.run(detector.judge([text]))) for text in texts)
        rows.append({"repeated": ascii(unit), "ms at 4,000": short, "ms at 40,000": long, "ratio": long / short})
    show.table("cleaning, language, terms and windows", rows)
    refusals = {name: _milliseconds(partial(parse, Row(1, 0, value), Settings())) for name, value in _REFUSED.items()}
    show.table("ms to refuse", [refusals])


if __name__ == "__main__":
    main()
