"""The stream on several kinds of real text: one post alone, and a backlog."""

import asyncio
from pathlib import Path
from statistics import fmean, median

import traffic

from tonedown.app.bench.load import offer
from tonedown.app.local import stack
from tonedown.config.settings import Settings

CORPORA = {"chat": "irc", "wiki comments": "context_toxicity", "other languages": "xed"}
_WARM_UP, _ALONE, _BACKLOG = 300, 15, 1_500


def measure(data: Path) -> dict[str, object]:
    figures: dict[str, object] = {}
    with stack.temporary(Settings(), roles=("classify",)) as (settings, _):
        for kind, corpus in CORPORA.items():
            texts = traffic.held_out(data, corpus)
            asyncio.run(offer(settings, texts[-_WARM_UP:]))
            alone = asyncio.run(offer(settings, texts[:_ALONE], rate=2)).latencies
            backlog = texts[_ALONE:][:_BACKLOG]
            name = f"{kind} of {fmean(map(len, backlog)):.0f} characters"
            figures[f"{name}: one alone, median ms"] = round(1000 * median(alone))
            figures[f"{name}: posts a second"] = round(asyncio.run(offer(settings, backlog)).rate)
    return figures
