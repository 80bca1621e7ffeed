"""`tonedown dead`: show dead letters, and send them again."""

import asyncio
import os
import sys
from typing import Annotated

import typer

from tonedown.app import show
from tonedown.app.commands.history import Since, Until
from tonedown.config.settings import Settings, load_settings
from tonedown.contract.records import Outgoing

app = typer.Typer(help="Show dead letters, and send them again.", no_args_is_help=True, rich_markup_mode=None)
Code = Annotated[str | None, typer.Option(help="Only letters with this error code.")]
Key = Annotated[str | None, typer.Option(help="Only letters with this Kafka key.")]
_AT_ONCE = 100


@app.command("list")
def list_letters(code: Code = None, key: Key = None, since: Since = None, until: Until = None) -> None:
    """Show each letter's source, cause and content, as JSON Lines if the output is a pipe."""
    from tonedown.app.history.dead_letters import Wanted, letters

    async def run(wanted: Wanted) -> None:
        async for record, notes, erased in letters(load_settings(), wanted):
            if erased:
                continue
            name, value = ((part or b"").decode(errors="replace") for part in (record.key, record.value))
            if sys.stdout.isatty():
                source = ":".join(notes.get(part, "?") for part in ("topic", "partition", "offset"))
                print(show.safe(f"{source}  {notes.get('error')}: {notes.get('message')}  {value[:80]}"))
            else:
                show.as_json({**notes, "key": name or None, "value": value})

    asyncio.run(run(Wanted(code, os.fsencode(key) if key else None, since, until)))


@app.command()
def replay(
    code: Code = None,
    key: Key = None,
    since: Since = None,
    until: Until = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, and send nothing.")] = False,
) -> None:
    """Send each letter to the input topic again, once, with its key and headers.

    One whose post has since been edited, deleted or erased is left out, and so is one that was cut short.
    """
    from tonedown.adapters.kafka.produce import produce
    from tonedown.app.history.dead_letters import Replay, Wanted

    async def run(settings: Settings) -> None:
        plan = Replay(settings, Wanted(code, os.fsencode(key) if key else None, since, until))
        waiting, sent = list[Outgoing](), 0
        async for record in plan.records():
            sent += 1
            if not dry_run:
                waiting.append(record)
            if len(waiting) == _AT_ONCE:
                await produce(settings, waiting)
                waiting = []
        await produce(settings, waiting)
        done, left = "would send" if dry_run else "sent", plan.left_out.total()
        causes = "".join(f", {count} {cause}" for cause, count in plan.left_out.items())
        print(f"{done} {sent} to {settings.topic}; left out {left}{causes}")

    asyncio.run(run(load_settings()))
