"""`/healthz`, `/readyz` and `/metrics`. They run on the worker's own loop, so a blocked loop answers nothing."""

import logging

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from tonedown.contract.errors import Fatal
from tonedown.stream.health import Health

_FREE_PORTS = range(9464, 9564)
_log = logging.getLogger(__name__)


async def serve(
    health: Health, host: str, port: int | None, application: web.Application | None = None, prefix: str = "HTTP"
) -> web.AppRunner:
    """Listen, with the routes of `application` too. `prefix` is that of the settings for the host and the port."""

    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n") if health.alive else web.Response(text="stuck\n", status=503)

    async def readyz(_: web.Request) -> web.Response:
        return web.Response(text="\n".join(health.errors or ["ok"]) + "\n", status=503 if health.errors else 200)

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    application = application or web.Application()
    application.add_routes([web.get(f"/{route.__name__}", route) for route in (healthz, readyz, metrics)])
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    for candidate in [port] if port else _FREE_PORTS:
        try:
            await web.TCPSite(runner, host, candidate).start()
        except OSError as error:
            cause = error.strerror
        else:
            _log.info("health and metrics on %s:%d", host, candidate)
            return runner
    raise Fatal(
        f"cannot listen on {host}:{candidate} ({cause}): change TONEDOWN_{prefix}_HOST or TONEDOWN_{prefix}_PORT"
    )
