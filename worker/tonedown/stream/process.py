"""A worker as a process: its signals, its checks at the start, and the two children of `--role all`."""

import asyncio
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable

from tonedown.adapters import logs
from tonedown.adapters.kafka import topics
from tonedown.config.settings import Settings
from tonedown.contract.errors import Fatal
from tonedown.pipeline.moderate import Pipeline
from tonedown.stream.roles import RoleName

_CHILD = "_TONEDOWN_CHILD"
_GRACE_SECONDS = 12  # after the drain: the last commit, and leaving the group
_log = logging.getLogger(__name__)


def _stop_on_signals() -> asyncio.Event:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


def _follow_parent() -> None:
    """Block until the parent dies, which closes standard input, and then exit."""
    os.read(0, 1)
    os._exit(1)


async def _exit_by_deadline(stop: asyncio.Event, seconds: float) -> None:
    await stop.wait()
    timer = threading.Timer(seconds, os._exit, [1])
    timer.daemon = True
    timer.start()


async def until_stopped(work: Callable[[asyncio.Event], Awaitable[None]], settings: Settings) -> int:
    """Run an agent until a signal sets the event that it is given, and return the exit status."""
    stop = _stop_on_signals()
    deadline = asyncio.create_task(_exit_by_deadline(stop, settings.drain_timeout + _GRACE_SECONDS))
    gc.freeze()
    try:
        await work(stop)
    except Fatal:
        raise
    except Exception:
        _log.exception("the worker failed; what it had not delivered will be read again")
        return 1
    finally:
        deadline.cancel()
    return 0


async def _run_one(role: RoleName, settings: Settings) -> int:
    from tonedown.stream.worker import Worker

    if os.environ.get(_CHILD):
        threading.Thread(target=_follow_parent, daemon=True).start()
    return await until_stopped(Worker(role, settings).run, settings)


async def _run_both(settings: Settings) -> int:
    stop = _stop_on_signals()
    children = []
    for index, role in enumerate(("classify", "rewrite")):
        port = {"TONEDOWN_HTTP_PORT": str(settings.http_port + index)} if settings.http_port else {}
        command = (sys.executable, "-P", "-m", "tonedown", "worker", "--role", role)
        environment = {**os.environ, **port, _CHILD: "1"}
        children.append(await asyncio.create_subprocess_exec(*command, env=environment, stdin=asyncio.subprocess.PIPE))
    exits = [asyncio.create_task(child.wait()) for child in children]
    await asyncio.wait([*exits, asyncio.create_task(stop.wait())], return_when=asyncio.FIRST_COMPLETED)
    for child in children:
        if child.returncode is None:
            child.terminate()
    codes = await asyncio.gather(*exits)
    return int(not stop.is_set() or any(code not in (0, -signal.SIGTERM) for code in codes))


async def run(role: RoleName | None, settings: Settings) -> int:
    """Run one role, or both if it is None, and return the exit status."""
    logs.start(settings.log_level)
    # A wrong setting is told once, before any child starts.
    if (lack := Pipeline(settings).lacking_field) and not os.environ.get(_CHILD):
        _log.warning("%s", lack)
    needed = {
        "classify": [settings.topic, settings.moderated_topic, settings.flagged_topic, settings.dead_topic],
        "rewrite": [settings.flagged_topic, settings.rewrites_topic, settings.dead_topic],
    }
    await topics.require(settings, needed[role] if role else settings.worker_topics)
    return await (_run_one(role, settings) if role else _run_both(settings))
