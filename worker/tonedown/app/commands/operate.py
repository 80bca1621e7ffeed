"""Commands that prepare and inspect a deployment: `topics`, `models`, `doctor` and `status`."""

import asyncio
import time
from typing import Annotated

import typer

from tonedown import settings
from tonedown.cli import show
from tonedown.errors import Fatal

topics = typer.Typer(help="Make the topics.", no_args_is_help=True, rich_markup_mode=None)
models = typer.Typer(help="Build the models.", no_args_is_help=True, rich_markup_mode=None)


@topics.command()
def create() -> None:
    """Make the topics that are missing. One that exists is never altered."""
    from tonedown.clients import topics

    own = settings.load()
    made = asyncio.run(topics.create(own))
    for name in own.topics:
        print(
            f"{name}: made, {own.partitions} partitions, kept {own.retention_hours} hours"
            if name in made
            else f"{name}: exists"
        )


@models.command()
def build() -> None:
    """Write the Triton model repository, and print its folder."""
    from tonedown.serving import repository

    print(repository.build(settings.load()))


def doctor() -> None:
    """Check the policy, Kafka, the topics, Triton's models and Redis, and say how to mend each."""
    from tonedown.clients.doctor import CHECKS

    async def run() -> list[str | BaseException]:
        own = settings.load()
        return await asyncio.gather(*(check(own) for check in CHECKS.values()), return_exceptions=True)

    found = asyncio.run(run())
    for name, result in zip(CHECKS, found, strict=True):
        if not isinstance(result, str | Fatal):
            raise result
        print(show.safe(f"{'ok' if isinstance(result, str) else 'FAILED':<8}{name:<8}{result}"))
    raise typer.Exit(int(any(isinstance(result, Fatal) for result in found)))


def status(seconds: Annotated[float, typer.Option(min=0.1, help="How long to watch, for the rates.")] = 5) -> None:
    """Show each group's workers, lag and rates."""
    from tonedown.clients.groups import progress

    own = settings.load()
    before, started = asyncio.run(progress(own)), time.monotonic()
    time.sleep(seconds)
    after, elapsed = asyncio.run(progress(own)), time.monotonic() - started
    rows = [
        {
            "group": new.group,
            "topic": new.topic,
            "workers": new.workers,
            "lag": max(new.written - new.done, 0),
            "in/s": round((new.written - old.written) / elapsed),
            "done/s": round((new.done - old.done) / elapsed),
        }
        for old, new in zip(before, after, strict=True)
    ]
    show.table(f"Kafka at {own.brokers}", rows)
