"""The API's socket."""

import socket

from tonedown.api.server import listen
from tonedown.app.local.child import HOST, free_port
from tonedown.config.settings import Settings


def test_connections_send_without_waiting_for_an_acknowledgement():
    port = free_port()
    with listen(Settings(api_port=port)) as server, socket.create_connection((HOST, port)), server.accept()[0] as own:
        assert own.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
