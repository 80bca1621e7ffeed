"""Commands that need labelled posts: `train` and `evaluate`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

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
    judge: Annotated[str, typer.Option(help="The classifier that calls a rewrite clean.")] = "unitary/toxic-bert",
    language_model: Annotated[str, typer.Option(help="The model that grades fluency.")] = "distilbert/distilgpt2",
    data: Data = None,
    column: Column = "label",
    labels: Labels = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the tables as JSON.")] = False,
) -> None:
    """Measure verdicts or rewrites with the served engine and the policy, and write an HTML report."""
    from tonedown.evaluation import run
    from tonedown.training import labelled

    own = settings.load()
    options = run.Options(data, split, limit, precision, judge, language_model, report)
    tables = run.evaluate(what, lambda path: labelled.read(path, own, column, labels or ()), options, own)
    if as_json:
        show.as_json(tables)
    for title, rows in {} if as_json else tables.items():
        show.table(title, rows)
    print(show.safe(f"Wrote {report}"), file=sys.stderr)
