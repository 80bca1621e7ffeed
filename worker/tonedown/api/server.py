"""The API as a process: its socket, its upkeep, and finishing the requests in hand."""

import asyncio
import contextlib
import logging
import signal
import socket
from typing import Any

import uvicorn

from tonedown.adapters.web import address
from tonedown.api import app
from tonedown.api.service import Service
from tonedown.config.settings import Settings
from tonedown.contract import metrics
from tonedown.contract.errors import Fatal, TryAgain

_REFRESH_SECONDS = 5
_log = logging.getLogger(__name__)


def listen(settings: Settings) -> socket.socket:
    """Return the listening socket, or raise `Fatal` with the settings to change."""
    host, port = settings.api_host, settings.api_port
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        advice = "change TONEDOWN_API_HOST or TONEDOWN_API_PORT"
        raise Fatal(f"cannot listen on {host}:{port} ({error.strerror}): {advice}") from None
    # Connections inherit this. Without it, a body waits 40 ms for the client to acknowledge the headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def _watch_models(service: Service) -> None:
    last_error = ""
    while True:
        try:
            await service.source.refresh()
            last_error = ""
        except TryAgain as error:
            if str(error) != last_error:
                _log.warning("not ready: %s", error)
            last_error = str(error)
        metrics.SERVICE_UP.labels("triton").set(not last_error)
        await asyncio.sleep(_REFRESH_SECONDS)


async def _watch_policy(service: Service) -> None:
    while True:
        service.pipeline.policy_file.reload()
        await asyncio.sleep(1)


async def run(service: Service, listener: socket.socket) -> None:
    """Serve until SIGTERM or Ctrl-C, and then finish the requests in hand."""
    settings = service.settings
    metrics.WORKER.labels("api").set(1)
    # No access log: a key may be in the address.
    options: dict[str, Any] = {
        "log_config": None,
        "access_log": False,
        "server_header": False,
        "ws": "none",
        "lifespan": "off",
    }
    options["timeout_keep_alive"] = 75  # longer than clients and proxies keep theirs, or they would reuse a closed one
    config = uvicorn.Config(app.create_app(service), timeout_graceful_shutdown=int(settings.drain_timeout), **options)
    server = uvicorn.Server(config)
    watches = [asyncio.create_task(_watch_models(service)), asyncio.create_task(_watch_policy(service))]
    for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn sends its signal again once it has stopped
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    with contextlib.suppress(TryAgain, TimeoutError):
        await asyncio.wait_for(service.source.pick(), _REFRESH_SECONDS)
    print(f"ready: {address(settings.api_host, settings.api_port)}", flush=True)
    try:
        await server.serve([listener])
    finally:
        for watch in watches:
            watch.cancel()
        await service.close()
