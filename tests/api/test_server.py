"""The API's socket."""

import socket

from tonedown.api.server import listen
from tonedown.app.local.child import HOST, free_port
from tonedown.config.settings import Settings


def test_connections_send_without_waiting_for_an_acknowledgement():
    port = free_port()
    with listen(Settings(api_port=port)) as listener, socket.create_connection((HOST, port)):
        with listener.accept()[0] as accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
