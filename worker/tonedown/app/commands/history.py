"""Commands that look back: `tail`, `explain`, `report`, `feedback` and `erase`."""

import asyncio
import contextlib
import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

import orjson
import typer

from tonedown.app import show
from tonedown.config.settings import Settings, load_settings
from tonedown.contract.categories import Decision, known_category
from tonedown.contract.errors import Fatal
from tonedown.history.select import Selection, moment

feedback = typer.Typer(help="Send corrections, and get them back.", no_args_is_help=True, rich_markup_mode=None)


def _time(text: str) -> datetime:
    try:
        return moment(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def _category(name: str) -> str:
    try:
        return known_category(name)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


Since = Annotated[datetime | None, typer.Option(parser=_time, metavar="TIME", help="Such as 7d, 12h or 2026-12-01.")]
Until = Annotated[
    datetime | None, typer.Option(parser=_time, metavar="TIME", help="Likewise. With no zone, it is UTC.")
]
Channel = Annotated[str | None, typer.Option(help="Only verdicts in this channel.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the tables as JSON.")]


def _show_record(value: bytes, selection: Selection, as_json: bool, settings: Settings) -> None:
    from tonedown.history.released import upgraded
    from tonedown.history.stored import text_of

    try:
        message = orjson.loads(value)
    except orjson.JSONDecodeError:
        message = None
    with contextlib.suppress(KeyError, TypeError, ValueError):  # any topic may be named, so it may not be ours
        fields = message if isinstance(message, dict) else {}
        if "decision" in fields and "scores" in fields:
            fields = upgraded(fields)
        if not selection.takes(fields):
            return None
        if not as_json and "status" in fields:
            return show.rewrite(message, named=True)
        if not as_json and "fired" in fields:
            return show.verdict(fields, text_of(message, settings) or "")
    return show.as_json(value.decode(errors="replace") if message is None else orjson.Fragment(value))


def tail(
    topic: Annotated[str | None, typer.Argument(help="By default, the verdicts.")] = None,
    from_start: Annotated[bool, typer.Option("--from-start/--new", help="With what is there already.")] = True,
    wait: Annotated[bool, typer.Option("--follow/--no-follow", help="Wait for more, unless --until is given.")] = True,
    since: Since = None,
    until: Until = None,
    decision: Annotated[Decision | None, typer.Option(help="Only verdicts with this decision.")] = None,
    category: Annotated[
        str | None, typer.Option(parser=_category, metavar="NAME", help="Only verdicts in which it triggered.")
    ] = None,
    rule: Annotated[str | None, typer.Option(help="Only verdicts in which this rule fired.")] = None,
    channel: Channel = None,
    author: Annotated[str | None, typer.Option(help="Only verdicts on this author's posts.")] = None,
    thread: Annotated[str | None, typer.Option(help="Only verdicts in this thread.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON Lines on a terminal too.")] = False,
) -> None:
    """Follow a topic. Rewrites show as a coloured diff on a terminal."""
    from tonedown.adapters.kafka.follow import follow
    from tonedown.app.history.erase import is_erased_in

    settings, selection = load_settings(), Selection(since, until, decision, category, channel, author, thread, rule)
    verdicts = topic in (None, settings.moderated_topic)  # they hold their own time

    async def run() -> None:
        is_erased = await is_erased_in(settings, topic or settings.moderated_topic)
        reader = follow(settings, topic or settings.moderated_topic, since or from_start, wait and not until)
        async with contextlib.aclosing(reader) as records:
            async for record in records:
                in_time = verdicts or not until or record.timestamp < until.timestamp() * 1000
                if record.value is not None and in_time and not is_erased(record):
                    _show_record(record.value, selection, as_json or not sys.stdout.isatty(), settings)

    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(run())


def explain(
    name: Annotated[str, typer.Argument(metavar="ID", help="The post's id, or its verdict's.")],
    key: Annotated[str | None, typer.Option(help="The post's Kafka key, so that one partition is read.")] = None,
    since: Since = None,
    as_json: AsJson = False,
) -> None:
    """Show why a post got its latest verdict, with its rewrite and any feedback."""
    from tonedown.app.history import explain
    from tonedown.pipeline.moderate import Pipeline

    settings, wanted = load_settings(), None if key is None else key.encode(errors="surrogateescape")
    show.tables(asyncio.run(explain.explain(settings, Pipeline(settings).rules, name, wanted, since)), as_json)


def report(
    since: Since = None,
    until: Until = None,
    channel: Channel = None,
    html: Annotated[Path | None, typer.Option(dir_okay=False, help="Also write this page, with plots.")] = None,
    as_json: AsJson = False,
) -> None:
    """Sum up a period beside the one before: decisions, mistakes, waiting times, suggestions, drift and versions."""
    from tonedown.app.history import report

    if html:
        from tonedown.app import page
        from tonedown.app.history.plots import plots

        if not html.parent.is_dir():
            raise Fatal(f"--html: there is no folder {html.parent}")
    tables = asyncio.run(report.build(load_settings(), Selection(since, until, channel=channel)))
    show.tables(tables, as_json)
    if html:
        times = {"since": since, "until": until}
        about = {name: f"{time:%Y-%m-%d %H:%M} UTC" for name, time in times.items() if time}
        if channel:
            about["channel"] = channel
        page.write(html, "Tonedown report", about, tables, plots(tables), {}, leading=("headline", "oldest waiting"))
        print(show.safe(f"Wrote {html}"), file=sys.stderr)


def erase(
    ids: Annotated[list[str] | None, typer.Option("--id", help="A post's id. Repeatable.")] = None,
    authors: Annotated[list[str] | None, typer.Option("--author", help="An author, for all posts. Repeatable.")] = None,
) -> None:
    """Erase posts from the desk, and from every command and export. It cannot be undone."""
    from tonedown.app.history import erase

    if not (names := [*(ids or ()), *(authors or ())]) or not all(names):
        raise Fatal("name a post with --id, or an author with --author")
    for line in asyncio.run(erase.erase(load_settings(), set(ids or ()), set(authors or ()))):
        print(show.safe(line))


@feedback.command()
def send(file: Annotated[Path, typer.Argument(help="JSON Lines, CSV or TSV; - for standard input.")]) -> None:
    """Produce a file of feedback. If any line is wrong, nothing is sent."""
    from tonedown.adapters.kafka import topics
    from tonedown.adapters.kafka.produce import produce
    from tonedown.app.history import corrections
    from tonedown.config.policy import Policy

    settings = load_settings()
    messages = corrections.read(file, Policy.load(settings.policy).rules)
    if not (records := [message.as_record(settings.feedback_topic) for message in messages]):
        raise Fatal(f"{file} holds no feedback")
    asyncio.run(topics.require(settings, [settings.feedback_topic]))
    print(f"sent {asyncio.run(produce(settings, records))} to {settings.feedback_topic}")


@feedback.command()
def export() -> None:
    """Print the latest correction of each version of a post with its text, for `train` and `evaluate`."""
    from tonedown.app.history import corrections

    rows, left_out = asyncio.run(corrections.labelled(load_settings()))
    for row in rows:
        show.as_json(row)
    for line in left_out:
        show.problem(line)
