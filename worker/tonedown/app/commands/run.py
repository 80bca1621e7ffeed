"""Commands that run Tonedown: `demo`, `up`, `worker`, `serve`, `desk` and `bench`."""

import asyncio
import contextlib
import signal
from pathlib import Path
from typing import Annotated, Literal

import typer

from tonedown.app import show
from tonedown.config.settings import load_settings


def _interrupt_once() -> None:
    """SIGTERM acts like Ctrl-C, and a second signal cannot cut the shutdown short."""

    def interrupt(*_: object) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)


def demo() -> None:
    """Start Kafka, Redis, Triton and a worker on free ports, send sample posts, show the answers, and stop."""
    from tonedown.app.local import demo

    _interrupt_once()
    for verdict, text, rewrite in demo.run(load_settings()):
        show.verdict(verdict, text)
        if rewrite:
            show.rewrite(rewrite)


def up(
    workers: Annotated[int, typer.Option(min=0, max=32, help="Replicas of each agent; 0 for the servers alone.")] = 1,
    data_dir: Annotated[
        Path | None,
        typer.Option(help="For Kafka's and the desk's data and the logs; in the user's data folder if unset."),
    ] = None,
) -> None:
    """Run Kafka, Redis, Triton, workers, the HTTP API and the desk on loopback until Ctrl-C."""
    import platformdirs

    from tonedown.app.local import stack
    from tonedown.app.local.child import HOST
    from tonedown.app.local.supervise import supervise

    settings, folder = load_settings(), data_dir or platformdirs.user_data_path("tonedown")
    _interrupt_once()
    with contextlib.suppress(KeyboardInterrupt), stack.running(settings, folder, workers, api=workers > 0) as children:
        api = f"; try a post at http://{HOST}:{settings.api_port}" * any(child.name == "API" for child in children)
        api += f"; moderate at http://{HOST}:{settings.desk_port}" * any(child.name == "desk" for child in children)
        print(
            f"ready: produce to {settings.topic} at {settings.brokers}; {workers} worker(s); logs in {folder}{api}",
            flush=True,
        )
        supervise(children, settings)


def worker(
    role: Annotated[Literal["all", "classify", "rewrite"], typer.Option(help="Which agent to run.")] = "all",
) -> None:
    """Run one replica. Several can run on one host."""
    from tonedown.stream import process

    raise typer.Exit(asyncio.run(process.run(None if role == "all" else role, load_settings())))


def serve(
    in_process: Annotated[
        bool, typer.Option("--in-process", help="Run the models here, with no server at all.")
    ] = False,
) -> None:
    """Answer over HTTP: our own API, OpenAI's moderation API, Perspective's, and a page to try a post on."""
    from tonedown.adapters import logs
    from tonedown.adapters.redis.cache import RedisCache
    from tonedown.adapters.triton.pool import Triton
    from tonedown.api import server
    from tonedown.api.guard import Guard
    from tonedown.api.lanes import ModelSource
    from tonedown.api.service import Service
    from tonedown.formats.files import for_rows
    from tonedown.pipeline.moderate import Pipeline

    settings = for_rows(load_settings())
    logs.start(settings.log_level)
    pipeline = Pipeline(settings, None if in_process else RedisCache(settings))
    Guard(settings)  # a wrong setting is told before the models load
    listener = server.listen(settings)
    source: ModelSource = Triton(settings, members_only=False)
    if in_process:
        from tonedown.serving import repository
        from tonedown.serving.in_process import InProcess, Threaded

        source = Threaded(InProcess(repository.build(settings)))
    asyncio.run(server.run(Service(pipeline, source), listener))


def desk() -> None:
    """Run the review queue: the moderators' page, the outcomes topic and the webhook."""
    from tonedown.adapters import logs
    from tonedown.desk.agent import Desk
    from tonedown.stream.process import until_stopped

    settings = load_settings()
    logs.start(settings.log_level)
    raise typer.Exit(asyncio.run(until_stopped(Desk(settings).run, settings)))


def bench(
    file: Annotated[Path | None, typer.Argument(help="Posts to use in place of generated ones.")] = None,
    posts: Annotated[int, typer.Option(min=10, help="Posts in each of the three rounds at full load.")] = 2_000,
    rate: Annotated[
        float | None, typer.Option(min=1, help="Posts a second for the latency; half of full load if unset.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=1, help="How long to offer that rate.")] = 15,
) -> None:
    """Measure throughput, latency, CPU and memory, Kafka to Kafka, on a local stack of its own."""
    from tonedown.app.bench import report

    _interrupt_once()
    for title, rows in report.measure(load_settings(), file, posts, rate, seconds).items():
        show.table(title, rows)
