"""Fetch each corpus from its own home, into the layout that the loaders read."""

import csv
import json
import shutil
import sys
import tempfile
import urllib.request
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from tonedown.contract.errors import Fatal
from tonedown_lab.corpora.example import split_by_hash


def _github(folder: str, *names: str) -> dict[str, str]:
    owner, repository, *inside = folder.split("/")
    return {
        name: "/".join(["https://raw.githubusercontent.com", owner, repository, "HEAD", *inside, name])
        for name in names
    }


_DYNAHATE = "Dynamically%20Generated%20Hate%20Dataset%20v0.2.3.csv"
HOMES: dict[str, dict[str, str]] = {
    "dynahate": {"dynahate.csv": _github("bvidgen/Dynamically-Generated-Hate-Speech-Dataset", _DYNAHATE)[_DYNAHATE]},
    "measuring_hate_speech": {
        "rows.parquet": "https://huggingface.co/datasets/ucberkeley-dlab/measuring-hate-speech/resolve/main/"
        "measuring-hate-speech.parquet"
    },
    "hatemoji_build": _github("HannahKirk/Hatemoji/HatemojiBuild", "train.csv", "validation.csv", "test.csv"),
    "hatexplain": _github("hate-alert/HateXplain/Data", "dataset.json", "post_id_divisions.json"),
    "davidson": _github("t-davidson/hate-speech-and-offensive-language/data", "labeled_data.csv"),
    "paradetox": _github("s-nlp/paradetox/paradetox", "paradetox.tsv"),
    "toxic_spans": _github(
        "ipavlopoulos/toxic_spans/SemEval2021/data", "tsd_train.csv", "tsd_trial.csv", "tsd_test.csv"
    ),
    "goemotions": _github("google-research/google-research/goemotions/data", "train.tsv", "dev.tsv", "test.tsv"),
    "hatecheck": _github("paul-rottger/hatecheck-data", "test_suite_cases.csv"),
    "stormfront": {
        "hate-speech-dataset.tar.gz": "https://github.com/Vicomtech/hate-speech-dataset/archive/HEAD.tar.gz"
    },
    "tweets_hate_speech_detection": _github("sharmaroshan/Twitter-Sentiment-Analysis", "train_tweet.csv"),
    "swad": {"SWAD v2.tsv": _github("dadangewp/SWAD-Repository", "SWAD%20v2.tsv")["SWAD%20v2.tsv"]},
    "lexicons": _github("uds-lsv/lexicon-of-abusive-words/Lexicons", "baseLexicon.txt", "expandedLexicon.txt"),
}


def _comments(folder: Path) -> None:
    """Upstream has a row an annotation and no split: take each comment's majority, and leave out ties."""
    from pyarrow import parquet

    votes: defaultdict[str, int] = defaultdict(int)
    for row in parquet.read_table(folder / "rows.parquet", columns=["text", "hatespeech"]).to_pylist():
        votes[row["text"]] += int(row["hatespeech"]) - 1  # 0 no, 1 unclear, 2 yes
    for split in ("train", "dev", "test"):
        with (folder / f"{split}.csv").open("w", encoding="utf-8", newline="") as file:
            rows = ((text, int(vote > 0)) for text, vote in votes.items() if vote and split_by_hash(text) == split)
            csv.writer(file).writerows([("text", "label"), *rows])


def _majorities(folder: Path) -> None:
    posts = json.loads((folder / "dataset.json").read_bytes())
    for split, ids in json.loads((folder / "post_id_divisions.json").read_bytes()).items():
        labels = (Counter(vote["label"] for vote in posts[name]["annotators"]).most_common(1)[0][0] for name in ids)
        rows = [[" ".join(posts[name]["post_tokens"]), label] for name, label in zip(ids, labels, strict=True)]
        (folder / f"{split}.json").write_text(json.dumps(rows))


_CONVERT: dict[str, Callable[[Path], None]] = {"measuring_hate_speech": _comments, "hatexplain": _majorities}


def fetch(names: Iterable[str], data: Path) -> Path:
    """Download into `data` those that it lacks. A corpus's folder appears only once it is whole."""
    data.mkdir(parents=True, exist_ok=True)
    for name in (name for name in names if name in HOMES and not (data / name).exists()):
        print(f"Fetching the corpus {name}", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=data) as scratch:
            (draft := Path(scratch, name)).mkdir()
            for file, address in HOMES[name].items():
                try:
                    with urllib.request.urlopen(address, timeout=30) as source, (draft / file).open("wb") as target:
                        shutil.copyfileobj(source, target)
                except OSError as error:
                    raise Fatal(f"cannot fetch {address} ({error}): name a folder of corpora with --data") from None
            if name in _CONVERT:
                _CONVERT[name](draft)
            draft.rename(data / name)
    return data
