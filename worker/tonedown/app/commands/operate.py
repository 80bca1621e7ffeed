"""Commands that prepare and inspect a deployment: `topics`, `models`, `doctor` and `status`."""

import asyncio
import time
from pathlib import Path
from typing import Annotated

import typer

from tonedown.app import show
from tonedown.config.settings import load_settings
from tonedown.contract.errors import Fatal

topics = typer.Typer(help="Make the topics.", no_args_is_help=True, rich_markup_mode=None)
models = typer.Typer(help="Build, check and migrate the models.", no_args_is_help=True, rich_markup_mode=None)


@topics.command()
def create() -> None:
    """Make the topics that are missing. One that exists is never altered."""
    from tonedown.adapters.kafka import topics

    settings = load_settings()
    made, refused = asyncio.run(topics.create(settings))
    for name in settings.topics:
        kept = "compacted" if name in settings.compacted_topics else f"kept {settings.retention_hours} hours"
        state = f"made, {settings.partitions} partitions, {kept}"
        print(show.safe(refused.get(name) or f"{name}: {state if name in made else 'exists'}"))


@models.command()
def build() -> None:
    """Write the Triton model repository, and print its folder."""
    from tonedown.serving import repository

    print(repository.build(load_settings()))


@models.command()
def probe() -> None:
    """Run each of Triton's models once. The exit status is 1 if it does not answer, and 3 if it must be restarted."""
    from tonedown.adapters.triton import pool

    state, detail = asyncio.run(pool.probe(load_settings()))
    print(show.safe(detail))
    raise typer.Exit({"ok": 0, "away": 1, "broken": 3}[state])


@models.command()
def selfcheck() -> None:
    """Compare every engine on the GPU, or else the CPU, with fp32, and time them. It downloads nothing."""
    from tonedown.app import selfcheck
    from tonedown.serving import device

    tables, wrong = selfcheck.run(chosen := device.choose(), timed=True)
    show.tables({f"{title}, on {chosen}": rows for title, rows in tables.items()}, False)
    if wrong:
        raise Fatal(f"these models are wrong on {chosen}: {', '.join(wrong)}")


@models.command()
def migrate(
    path: Annotated[Path, typer.Argument(metavar="FOLDER_OR_MEMBERS_FILE")],
    first: Annotated[bool, typer.Option("--first", help="Write the members of `first` to this new folder.")] = False,
    repository: Annotated[Path | None, typer.Option(help="A full clone of Tonedown, if this is not one.")] = None,
) -> None:
    """Copy the first release's adapters from the git history into a folder whose members file names them."""
    from tonedown.serving import members, migrate

    if first:
        migrate.write_first(path, repository or members.WEIGHTS)
        print(show.safe(f"Serve it with TONEDOWN_MEMBERS={path.resolve()}"))
    elif names := migrate.repoint(path, repository or members.WEIGHTS):
        print(show.safe(f"{path} now has its own copy of {' and '.join(names)}"))
    else:
        print(show.safe(f"{path} needs no migration"))


def doctor() -> None:
    """Check the policy, Kafka, the latest posts, Triton, Redis, the desk and a GPU, and say how to fix each."""
    from tonedown.app.doctor import CHECKS

    async def run() -> list[str | BaseException]:
        settings = load_settings()
        return await asyncio.gather(*(check(settings) for check in CHECKS.values()), return_exceptions=True)

    results = asyncio.run(run())
    for name, result in zip(CHECKS, results, strict=True):
        if not isinstance(result, str | Fatal):
            raise result
        print(show.safe(f"{'ok' if isinstance(result, str) else 'FAILED':<8}{name:<8}{result}"))
    raise typer.Exit(int(any(isinstance(result, Fatal) for result in results)))


def status(seconds: Annotated[float, typer.Option(min=0.1, help="How long to watch, for the rates.")] = 5) -> None:
    """Show each group's workers, lag and rates."""
    from tonedown.adapters.kafka.groups import progress

    settings = load_settings()
    before, started = asyncio.run(progress(settings)), time.monotonic()
    time.sleep(seconds)
    after, elapsed = asyncio.run(progress(settings)), time.monotonic() - started
    rows = [
        {
            "group": new.group,
            "topic": new.topic,
            "workers": new.workers,
            "lag": new.lag,
            "in/s": round((new.written - old.written) / elapsed),
            "done/s": round((new.done - old.done) / elapsed),
        }
        for old, new in zip(before, after, strict=True)
    ]
    show.table(f"Kafka at {settings.brokers}", rows)
