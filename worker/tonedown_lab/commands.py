"""Commands that need labelled posts: `train`, `evaluate` and `calibrate`."""

import asyncio
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from tonedown.app import show
from tonedown.config.settings import load_settings
from tonedown.contract.errors import Fatal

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
JUDGE = "unitary/toxic-bert"


def train(
    what: Annotated[
        list[str] | None,
        typer.Argument(
            help="Your labelled file; or any of light, heavy, light-foreign, heavy-foreign, tagger, generator, reader."
        ),
    ] = None,
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder to write.")] = Path("tonedown-members"),
    epochs: Annotated[float | None, typer.Option(min=0.01, max=1000, help="In place of the recipe's.")] = None,
    learning_rate: Annotated[float | None, typer.Option(min=1e-7, max=0.1, help="In place of the recipe's.")] = None,
    start: Annotated[
        Path | None, typer.Option("--from", exists=True, help="Go on from the members in this folder.")
    ] = None,
    distil: Annotated[
        bool, typer.Option("--distil", help="Let the other members teach the one that is named.")
    ] = False,
    prune: Annotated[
        float | None, typer.Option(min=0.1, max=1, help="Cut the member that is named to this share of its arithmetic.")
    ] = None,
    teacher: Annotated[
        Path | None, typer.Option(exists=True, help="With --prune: the members to imitate, if not those of --from.")
    ] = None,
    data: Data = None,
    column: Column = "label",
    labels: Labels = None,
    feedback: Annotated[bool, typer.Option("--feedback", help="Learn from the corrections in Kafka.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Keep a result that is worse than the start.")] = False,
) -> None:
    """Fine-tune the members on your labelled file or corrections, or train the shipped adapters anew.

    Run the same command again to resume.
    """
    from tonedown.app.history import corrections
    from tonedown_lab.corpora import download, labelled
    from tonedown_lab.training import mix, shipped, tune

    settings, names = load_settings(), what or []
    if (prune or teacher) and (not prune or not names or distil or feedback or set(names) - set(shipped.MEMBERS)):
        raise Fatal(f"--prune takes any of {', '.join(shipped.MEMBERS)}, and --teacher needs it")
    if set(names) <= shipped.PLANS.keys() and not feedback:
        data = data or download.fetch(mix.CORPORA, settings.cache_dir / "corpora")
        shipped.train(names, data, out, settings, shipped.Stage(epochs, learning_rate, start, distil, prune, teacher))
    elif len(names) <= 1:
        settings.members = start or settings.members
        examples = [row for name in names for row in labelled.read(Path(name), settings, column, labels or ())]
        if feedback:
            rows, left_out = asyncio.run(corrections.labelled(settings))
            print(show.safe("; ".join([f"Read {len(rows)} corrections", *left_out])), file=sys.stderr)
            examples += labelled.from_feedback(rows)
        tune.tune(examples, out, settings, tune.Options(epochs, learning_rate, force))
    else:
        raise Fatal(f"name one labelled file, or any of {', '.join(shipped.PLANS)}")
    print(show.safe(f"Serve it with TONEDOWN_MEMBERS={out.resolve()}"))


def evaluate(
    what: Annotated[
        list[str],
        typer.Argument(
            help="Your labelled files; corpora such as hatecheck, or all; "
            "guide, traffic, written, agreement, disguises, thresholds, rewrites or rules."
        ),
    ],
    report: Annotated[Path, typer.Option(dir_okay=False, help="The HTML report to write.")] = Path(
        "tonedown-report.html"
    ),
    precision: Annotated[float, typer.Option(min=0, max=1, help="Find the threshold that reaches this.")] = 0.9,
    split: Annotated[Literal["test", "dev"], typer.Option(help="Of a corpus. A file is measured whole.")] = "test",
    limit: Annotated[int | None, typer.Option(min=1, help="At most this many posts from each.")] = None,
    peer: Annotated[str, typer.Option(help="A classifier to measure beside ours, or none.")] = JUDGE,
    judge: Judge = JUDGE,
    language_model: Annotated[str, typer.Option(help="The model that grades fluency.")] = "distilbert/distilgpt2",
    data: Data = None,
    column: Column = "label",
    labels: Labels = None,
    as_json: Json = False,
) -> None:
    """Measure verdicts or rewrites with the served engine and the policy, and write an HTML report."""
    from tonedown_lab.corpora import labelled
    from tonedown_lab.evaluation import run

    settings = load_settings()
    options = run.Options(
        data, split, limit, precision, judge, language_model, report, None if peer == "none" else peer
    )
    tables = run.evaluate(what, lambda path: labelled.read(path, settings, column, labels or ()), options, settings)
    show.tables(tables, as_json)
    print(show.safe(f"Wrote {report}"), file=sys.stderr)


def calibrate(
    out: Annotated[Path, typer.Option(dir_okay=False, help="The file to write.")] = Path("calibration.toml"),
    limit: Annotated[int | None, typer.Option(min=1, help="At most this many posts of each kind.")] = None,
    precision: Annotated[float, typer.Option(min=0, max=1, help="The share of suggestions that must be fit.")] = 0.8,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Choose the rewriter's rule for refusing and calibrate its confidence, on dev posts, for today's members."""
    from tonedown.serving.offline import Offline
    from tonedown_lab.corpora import download
    from tonedown_lab.evaluation import fitness
    from tonedown_lab.training import calibrate_rewriter

    settings = load_settings()
    if not out.parent.is_dir():
        raise Fatal(f"--out: there is no folder {out.parent}")
    data = data or download.fetch(["paradetox", *fitness.ORGANIC, *fitness.HATEFUL], settings.cache_dir / "corpora")
    show.tables(calibrate_rewriter.calibrate(data, Offline(settings, rewrites=True), limit, precision, out), as_json)
    print(show.safe(f"Use it with TONEDOWN_REWRITE_CALIBRATION={out.resolve()}"), file=sys.stderr)
