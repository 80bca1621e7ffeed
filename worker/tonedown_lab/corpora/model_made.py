"""The project's own data, all of it model-labelled by docs/labelling.md.

`labels/` holds marks for posts of the public corpora, each under the hash of its text. `written/` holds model-written
posts, one a line after its marks, with an empty line between groups of twins. `cases.txt` is in the same form, and is
never trained on. `rewrites/` holds model-written civil rewrites of the corpora's posts, as edits under the same hashes.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from tonedown.contract.categories import CATEGORIES
from tonedown.contract.messages import Edit
from tonedown.rewrite import diff
from tonedown_lab.corpora.example import DOUBTFUL, Example, classes_of, from_categories, key_of, split_by_hash

WRITTEN = "written"
_FOLDER = Path(__file__).parent


def categories_of(marks: str) -> dict[str, float]:
    if unknown := set(marks.upper()) - {"-", *(category.mark for category in CATEGORIES.values())}:
        raise ValueError(f"no category has the mark {min(unknown)}")
    return {name: float(c.mark in marks) or DOUBTFUL * (c.mark.lower() in marks) for name, c in CATEGORIES.items()}


def _keyed(files: str) -> Iterator[tuple[str, str]]:
    for path in sorted(_FOLDER.glob(files)):
        yield from (line.partition("\t")[::2] for line in path.read_text(encoding="utf-8").rstrip("\n").split("\n"))


@cache
def labels(batches: str = "*") -> dict[str, dict[str, float]]:
    return {key: categories_of(marks) for key, marks in _keyed(f"labels/{batches}.tsv")}


def is_labelled(example: Example) -> bool:
    return key_of(example.text) in labels()


def relabelled(examples: Iterable[Example]) -> Iterator[Example]:
    """Those that have a model-made label, with it in place of the corpus's."""
    for example in examples:
        if given := labels().get(key_of(example.text)):
            yield replace(example, classes=classes_of(given), categories=given)


def rewritten(examples: Iterable[Example]) -> Iterator[tuple[str, str | None, str]]:
    """Each post that has an answer, with its rewrite, or else None and why: ok, hate, threat, sexual or abuse."""
    answers = dict(_keyed("rewrites/*.tsv"))
    for example in examples:
        if answer := answers.pop(key_of(example.text), None):
            text = " ".join(example.text.split())
            edits = (
                [Edit(start=a, end=b, replacement=new) for a, b, new in json.loads(answer)] if answer[0] == "[" else []
            )
            yield (text, diff.apply(text, edits), "rewrite") if edits else (text, None, answer)


def _groups(path: Path, split: str | None) -> Iterator[Example]:
    for group in path.read_text(encoding="utf-8").strip().split("\n\n"):
        posts = [line.split(" ", 1) for line in group.split("\n")]
        for marks, text in posts:
            example = from_categories(text, categories_of(marks), split or split_by_hash(posts[0][1]), WRITTEN)
            yield replace(example, function=path.stem.rstrip("-0123456789"))


@cache
def written(language: str = "en") -> list[Example]:
    """Twins share a split."""
    folder = _FOLDER / WRITTEN / ("" if language == "en" else language)
    return [replace(e, language=language) for path in sorted(folder.glob("*.txt")) for e in _groups(path, None)]


def cases() -> list[Example]:
    return list(_groups(_FOLDER / "cases.txt", "test"))
