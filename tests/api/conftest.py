"""The real application on a real socket, in a thread, with scripted models."""

import asyncio
import json
import socket
import threading
from types import SimpleNamespace

import pytest
from harness.scripted import Scripted
from harness.site import post, until

from tonedown.app.local.child import HOST
from tonedown.config.settings import Settings
from tonedown.pipeline.moderate import Pipeline


@pytest.fixture
def serve():
    import uvicorn

    from tonedown.api import app
    from tonedown.api.service import Service

    running = []

    def start(cache=None, **given):
        settings, models, listener = Settings(**given), Scripted(), socket.create_server((HOST, 0))
        service, loop, port, sent = (
            Service(Pipeline(settings, cache), models),
            asyncio.new_event_loop(),
            listener.getsockname()[1],
            [],
        )

        async def send(records, _):
            sent.extend(json.loads(record.value) for record in records)
            written.extend((record.topic, record.key) for record in records)

        service.recorder.send, written = send, []
        server = uvicorn.Server(uvicorn.Config(app.create_app(service), log_config=None, ws="none", lifespan="off"))
        running.append((server, threading.Thread(target=loop.run_until_complete, args=[server.serve([listener])])))
        running[-1][1].start()
        until(lambda: server.started)
        return SimpleNamespace(
            port=port,
            url=f"http://{HOST}:{port}",
            models=models,
            sent=sent,
            written=written,
            post=lambda route, body, **headers: post(port, route, body, **headers),
            hurry=lambda: loop.call_soon_threadsafe(models.hurry.set),
        )

    yield start
    for server, thread in running:
        server.should_exit = server.force_exit = True
        thread.join()
