"""Time against length for awkward text, without the models, and the time to refuse input past each limit."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from functools import partial

from tonedown.app import show
from tonedown.app.policy.matcher import NoMembers
from tonedown.config.policy import Policy
from tonedown.config.settings import Settings
from tonedown.contract.errors import BadRecord
from tonedown.detect.detector import Detector
from tonedown.detect.rules import Rules
from tonedown.english import ENGLISH
from tonedown.formats.files import Row
from tonedown.formats.posts import PostReader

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
    ">",
    "[a](b) ",
    "<b>",
    "<a ",
    "a 'b' ",
    "`a` ",
    "[b]a[/b]",
    "a||",
    ">!",
    "a&fb ",
    "a_",
    "a.com/b ",
    "On a a a a:\n",
]
_REFUSED = {
    "text": b'{"text": "%s"}' % (b"a" * 200_000),
    "record": b"[" * 1_000_000,
    "depth": b'{"x": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
}


def _milliseconds(action: Callable[[], object]) -> float:
    taken = []
    for _ in range(3):
        started = time.perf_counter()
        with contextlib.suppress(BadRecord):
            action()
        taken.append(1000 * (time.perf_counter() - started))
    return sorted(taken)[1]


def main() -> None:
    detector, rows = Detector(NoMembers(), Rules(Policy(block=["cheap pills"]), ENGLISH)), []
    for unit in _UNITS:
        texts = [(unit * size)[:size] for size in (4_000, 40_000)]
        short, long = (_milliseconds(lambda text=text: asyncio.run(detector.judge([text]))) for text in texts)
        rows.append({"repeated": ascii(unit), "ms at 4,000": short, "ms at 40,000": long, "ratio": long / short})
    show.table("markup, cleaning, language, terms and windows", rows)
    reader = PostReader(Settings())
    refusals = {name: _milliseconds(partial(reader.read, Row(1, 0, value))) for name, value in _REFUSED.items()}
    show.table("ms to refuse", [refusals])


if __name__ == "__main__":
    main()
