"""Real posts for the benchmarks: nine ordinary comments to one abusive post, none trained on and none repeated."""

import argparse
import asyncio
import contextlib
import random
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from tonedown.adapters.kafka import topics
from tonedown.app.bench.load import offer
from tonedown.app.local import stack
from tonedown.config.settings import Settings
from tonedown.english import ENGLISH
from tonedown_lab.corpora import download, loaders, patterns
from tonedown_lab.corpora.example import ABUSIVE

_ABUSIVE = ("paradetox", "measuring_hate_speech")
DATA = argparse.ArgumentParser(add_help=False)
DATA.add_argument("--data", type=Path, help="a folder of corpora, in place of downloads")


def downloaded(*more: str) -> Path:
    return download.fetch(["goemotions", *_ABUSIVE, *more], Settings().cache_dir / "corpora")


def data_folder(about: str | None, *more: str) -> Path:
    """From the command line's --data, or else downloaded."""
    return argparse.ArgumentParser(description=about, parents=[DATA]).parse_args().data or downloaded(*more)


def held_out(data: Path, corpus: str) -> list[str]:
    """Return a corpus's distinct posts that were not trained on, shuffled."""
    texts = list(dict.fromkeys(example.text for example in loaders.load(corpus, data) if example.split != "train"))
    return random.Random(0).sample(texts, len(texts))


def _of_kind(data: Path, names: tuple[str, ...], abusive: bool, rng: random.Random) -> list[str]:
    examples = (e for name in names for e in loaders.load(name, data) if e.split != "train")
    texts = (patterns.with_names(e.text, rng) for e in examples if (e.classes <= ABUSIVE) == abusive)
    distinct = list({ENGLISH.clean(text): text for text in texts}.values())
    return rng.sample(distinct, len(distinct))


def abusive(data: Path) -> list[str]:
    return _of_kind(data, _ABUSIVE, True, random.Random(0))


def mixed(data: Path) -> Iterator[str]:
    """Once the 12,000 posts are used up they come round again, each time with another number at the end."""
    ordinary, rude = _of_kind(data, ("goemotions",), False, random.Random(0)), abusive(data)
    posts = [text for n in range(len(ordinary) // 9) for text in (*ordinary[9 * n : 9 * n + 9], rude[n])]
    yield from posts
    for lap in range(1, 1_000):
        yield from (f"{text} {lap}" for text in posts)


def beside(running: Settings, cleanup: contextlib.ExitStack, **changes: object) -> Settings:
    """Start another classify worker on a running stack, with topics and a group of its own, and return its settings."""
    own = {name: value for name, value in running if not name.endswith("_topic")}
    settings = Settings(**own | {"topic": "beside", "classify_group": "beside"} | changes)
    asyncio.run(topics.create(settings))
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    cleanup.callback((worker := stack.worker("beside", "classify", folder, stack.variables(settings))).stop)
    worker.wait_ready()
    return settings


def full_load(settings: Settings, posts: Iterator[str]) -> float:
    """Return the posts a second at which a running stack clears a backlog, once it is warm."""
    return [asyncio.run(offer(settings, list(islice(posts, count)))).rate for count in (1_000, 3_000)][-1]
