"""`tonedown dead`: show dead letters, and send them again."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncGenerator
from typing import Annotated

import typer

from tonedown.app import show
from tonedown.contract.records import Record
from tonedown.contract.settings import Settings, load_settings

app = typer.Typer(help="Show dead letters, and send them again.", no_args_is_help=True, rich_markup_mode=None)
Code = Annotated[str | None, typer.Option(help="Only letters with this error code.")]
_PREFIX = "tonedown."
_AT_ONCE = 100


async def _letters(settings: Settings, code: str | None) -> AsyncGenerator[tuple[Record, dict[str, str]], None]:
    from tonedown.adapters.kafka.follow import follow

    async with contextlib.aclosing(follow(settings, settings.dead_topic, from_start=True, wait=False)) as records:
        async for record in records:
            ours = ((name, value or b"") for name, value in record.headers if name.startswith(_PREFIX))
            notes = {name.removeprefix(_PREFIX): value.decode(errors="replace") for name, value in ours}
            if code in (None, notes.get("error")):
                yield record, notes


@app.command("list")
def list_letters(code: Code = None) -> None:
    """Each letter's source, cause and content. JSON Lines into a pipe."""

    async def run() -> None:
        async for record, notes in _letters(load_settings(), code):
            key, value = (part and part.decode(errors="replace") for part in (record.key, record.value))
            if sys.stdout.isatty():
                source = ":".join(notes.get(name, "?") for name in ("topic", "partition", "offset"))
                print(show.safe(f"{source}  {notes.get('error')}: {notes.get('message')}  {(value or '')[:80]!s}"))
            else:
                show.as_json({**notes, "key": key or None, "value": value or ""})

    asyncio.run(run())


@app.command()
def replay(code: Code = None) -> None:
    """Send the letters to the input topic again, with their keys and headers.

    A letter stays on its topic, so each run sends it again. One that was cut short is left out.
    """
    from tonedown.adapters.kafka import topics
    from tonedown.adapters.kafka.produce import produce
    from tonedown.contract.records import Outgoing

    async def run(settings: Settings) -> None:
        await topics.require(settings, [settings.topic])
        waiting: dict[tuple[str | None, ...], Outgoing] = {}
        seen: set[tuple[str | None, ...]] = set()
        sent = left = 0
        async for record, notes in _letters(settings, code):
            source = notes.get("partition"), notes.get("offset")
            if "truncated" in notes or notes.get("topic") != settings.topic:
                left += 1
            elif source not in seen:  # a letter may have been delivered twice
                seen.add(source)
                headers = [header for header in record.headers if not header[0].startswith(_PREFIX)]
                waiting[source] = Outgoing(settings.topic, record.key, record.value, headers, record.partition)
            if len(waiting) == _AT_ONCE:
                sent, waiting = sent + await produce(settings, waiting.values()), {}
        sent += await produce(settings, waiting.values())
        print(f"sent {sent} to {settings.topic}; left out {left} that were cut short or came from another topic")

    asyncio.run(run(load_settings()))
