"""The project's own data, all of it model-labelled by docs/labelling.md.

`labels/` holds marks for posts of the public corpora, each under the hash of its text. `written/` holds model-written
posts, one a line after its marks, with an empty line between groups of twins. `cases.txt` is in the same form, and is
never trained on.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from tonedown.contract.categories import CATEGORIES
from tonedown_lab.corpora.example import DOUBTFUL, Example, classes_of, from_categories, key_of, split_by_hash

WRITTEN = "written"
_FOLDER = Path(__file__).parent


def categories_of(marks: str) -> dict[str, float]:
    if unknown := set(marks.upper()) - {"-", *(category.mark for category in CATEGORIES.values())}:
        raise ValueError(f"no category has the mark {min(unknown)}")
    return {name: float(c.mark in marks) or DOUBTFUL * (c.mark.lower() in marks) for name, c in CATEGORIES.items()}


@cache
def labels(batches: str = "*") -> dict[str, dict[str, float]]:
    files = sorted(_FOLDER.glob(f"labels/{batches}.tsv"))
    lines = (line.split("\t") for path in files for line in path.read_text(encoding="utf-8").splitlines())
    return {key: categories_of(marks) for key, marks in lines}


def is_labelled(example: Example) -> bool:
    return key_of(example.text) in labels()


def relabelled(examples: Iterable[Example]) -> Iterator[Example]:
    """Those that have a model-made label, with it in place of the corpus's."""
    for example in examples:
        if given := labels().get(key_of(example.text)):
            yield replace(example, classes=classes_of(given), categories=given)


def _groups(path: Path, split: str | None) -> Iterator[Example]:
    for group in path.read_text(encoding="utf-8").strip().split("\n\n"):
        posts = [line.split(" ", 1) for line in group.split("\n")]
        for marks, text in posts:
            example = from_categories(text, categories_of(marks), split or split_by_hash(posts[0][1]), WRITTEN)
            yield replace(example, function=path.stem.rstrip("-0123456789"))


def written() -> list[Example]:
    """Twins share a split."""
    return [example for path in sorted(_FOLDER.glob("written/*.txt")) for example in _groups(path, None)]


def cases() -> list[Example]:
    return list(_groups(_FOLDER / "cases.txt", "test"))
