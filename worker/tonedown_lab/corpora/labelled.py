"""Read a user's file of labelled posts."""

import re
from collections.abc import Sequence
from pathlib import Path

import orjson

from tonedown.contract.errors import BadRecord, Fatal
from tonedown.contract.settings import Settings
from tonedown.english import ENGLISH
from tonedown.formats import files
from tonedown.formats.posts import PostReader
from tonedown_lab.corpora.example import ABUSIVE, HATE, NEUTRAL, NOT_HATE, OFFENSIVE, Example, split_by_hash

MEANINGS = {"neutral": NEUTRAL, "offensive": OFFENSIVE, "hate": HATE, "abusive": ABUSIVE, "not_hate": NOT_HATE}
_SYNONYMS = {
    "neutral": "0 false no normal none ok clean allow neither nontoxic nottoxic",
    "hate": "hateful hatespeech",
    "abusive": "1 true yes toxic flag",
    "not_hate": "nohate nonhate nonhateful nothateful",
}
_MOST_ROWS = 2_000_000


def _plain(label: object) -> str:
    return re.sub(r"[\s_-]|(?<=\d)[.,]0+$", "", str(label).strip().casefold())


def _vocabulary(mapped: Sequence[str]) -> dict[str, frozenset[str]]:
    known = {_plain(name): classes for name, classes in MEANINGS.items()}
    given = {}
    for label, _, meaning in (pair.rpartition("=") for pair in mapped):
        if not label or _plain(meaning) not in known:
            raise Fatal(f"--label takes YOURS=OURS, where OURS is one of {', '.join(MEANINGS)}")
        given[_plain(label)] = known[_plain(meaning)]
    return known | {word: MEANINGS[name] for name, words in _SYNONYMS.items() for word in words.split()} | given


def read(path: Path, settings: Settings, column: str = "label", mapped: Sequence[str] = ()) -> list[Example]:
    """A `group` column is kept for the report. A tenth of the texts, by hash, are the dev split."""
    reader, vocabulary = PostReader(files.for_rows(settings)), _vocabulary(mapped)
    examples = []
    for row in files.read(path, [settings.text_field, column], "csv" if path.suffix.lower() == ".txt" else None):
        place = f"{path}, line {row.line}"
        try:
            text = reader.read(row).text
        except BadRecord as error:
            raise Fatal(f"{place}: {error}") from None
        fields = {name.lower(): value for name, value in orjson.loads(row.value or b"").items()}
        if fields.get(column.lower()) in (None, ""):
            raise Fatal(f'{place}: nothing under "{column}"; fill it in, or name the column with --label-column')
        if not (classes := vocabulary.get(label := _plain(fields[column.lower()]))):
            raise Fatal(f'{place}: the label "{label[:20]}" is not one of {", ".join(MEANINGS)}; map it with --label')
        if row.offset == _MOST_ROWS:
            raise Fatal(f"{path} has more than {_MOST_ROWS} rows")
        if ENGLISH.clean(text):
            split = "dev" if split_by_hash(text) == "dev" else "train"
            examples.append(Example(text, classes, split, path.name, group=str(fields.get("group") or "")))
    if not examples:
        raise Fatal(f"{path} holds no labelled text")
    return examples
