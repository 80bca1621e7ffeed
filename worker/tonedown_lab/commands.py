"""Commands that need labelled posts: `train`, `evaluate` and `reproduce`."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tonedown import settings
from tonedown.cli import show
from tonedown.errors import Fatal

Data = Annotated[
    Path | None, typer.Option(exists=True, file_okay=False, help="A folder of corpora, in place of downloads.")
]
Column = Annotated[str, typer.Option("--label-column", help="Your file's column of labels.")]
Labels = Annotated[
    list[str] | None,
    typer.Option(
        "--label", help="YOURS=OURS, where OURS is neutral, offensive, hate, abusive or not_hate. Repeatable."
    ),
]
Judge = Annotated[str, typer.Option(help="The classifier that calls a rewrite clean.")]
Json = Annotated[bool, typer.Option("--json", help="Print the tables as JSON.")]
_JUDGE = "unitary/toxic-bert"


def _file(about: str) -> Any:
    return typer.Option(exists=True, dir_okay=False, help=about)


def train(
    what: Annotated[
        list[str] | None,
        typer.Argument(help="Your labelled file; or any of light, heavy, tagger and generator (by default all four)."),
    ] = None,
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder to write.")] = Path("tonedown-members"),
    epochs: Annotated[int | None, typer.Option(min=1, help="In place of the recipe's.")] = None,
    learning_rate: Annotated[float | None, typer.Option(min=1e-7, max=0.1, help="In place of the recipe's.")] = None,
    data: Data = None,
    column: Column = "label",
    labels: Labels = None,
) -> None:
    """Fine-tune the members on your labelled file, or train the shipped adapters anew on the public corpora.

    Run the same command again to resume.
    """
    from tonedown.training import corpora, download, labelled, shipped, tune

    own, names = settings.load(), what or list(shipped.PLANS)
    if set(names) <= shipped.PLANS.keys():
        data = data or download.fetch(corpora.LOADERS, own.cache_dir / "corpora")
        shipped.train(names, data, out, own, epochs, learning_rate)
    elif len(names) == 1:
        tune.tune(labelled.read(Path(names[0]), own, column, labels or ()), out, own, epochs, learning_rate)
    else:
        raise Fatal(f"name one labelled file, or any of {', '.join(shipped.PLANS)}")
    print(show.safe(f"Serve it with TONEDOWN_MEMBERS={out.resolve()}"))


def evaluate(
    what: Annotated[
        list[str],
        typer.Argument(help="Your labelled files; corpora such as hatecheck, or all; disguises; thresholds; rewrites."),
    ],
    report: Annotated[Path, typer.Option(dir_okay=False, help="The HTML report to write.")] = Path(
        "tonedown-report.html"
    ),
    precision: Annotated[float, typer.Option(min=0, max=1, help="Find the threshold that reaches this.")] = 0.9,
    split: Annotated[Literal["test", "dev"], typer.Option(help="Of a corpus. A file is measured whole.")] = "test",
    limit: Annotated[int | None, typer.Option(min=1, help="At most this many posts from each.")] = None,
    judge: Judge = _JUDGE,
    language_model: Annotated[str, typer.Option(help="The model that grades fluency.")] = "distilbert/distilgpt2",
    data: Data = None,
    column: Column = "label",
    labels: Labels = None,
    as_json: Json = False,
) -> None:
    """Measure verdicts or rewrites with the served engine and the policy, and write an HTML report."""
    from tonedown.evaluation import run
    from tonedown.training import labelled

    own = settings.load()
    options = run.Options(data, split, limit, precision, judge, language_model, report)
    tables = run.evaluate(what, lambda path: labelled.read(path, own, column, labels or ()), options, own)
    show.tables(tables, as_json)
    print(show.safe(f"Wrote {report}"), file=sys.stderr)


def reproduce(
    name: Annotated[
        Literal[
            "hatetweets",
            "baselines",
            "ensemble",
            "leakage",
            "concurrent",
            "modular",
            "lexicon",
            "fill",
            "backtranslate",
            "styled",
            "rewriters",
        ],
        typer.Argument(case_sensitive=False, help="The experiment."),
    ],
    full: Annotated[bool, typer.Option("--full", help="At the paper's size. Some then need a GPU for hours.")] = False,
    data: Data = None,
    posts: Annotated[Path | None, _file("For lexicon and fill: your posts, in place of the public corpora.")] = None,
    seeds: Annotated[Path | None, _file("For lexicon and fill: your abusive words, one a line.")] = None,
    vectors: Annotated[Path | None, _file("For lexicon and fill: word vectors in word2vec's binary format.")] = None,
    judge: Judge = _JUDGE,
    as_json: Json = False,
) -> None:
    """Run one experiment from the two papers, and print its tables. Run the same command again to resume."""
    from tonedown.training.papers import study

    if name not in ("lexicon", "fill") and (posts or seeds or vectors):
        raise Fatal("--posts, --seeds and --vectors are for lexicon and fill")
    tables, folder = study.reproduce(name, full, study.Inputs(data, posts, seeds, vectors, judge), settings.load())
    show.tables(tables, as_json)
    print(show.safe(f"Wrote {folder}"), file=sys.stderr)
