"""Close a connection that has gone silent, even if whoever asked on it has stopped waiting.

aiokafka closes one only when a caller waits out the whole request timeout. A lookup of offsets never does, and a
request for metadata does not close it even then. So a connection that a firewall dropped could be used for ever.
"""

import asyncio
from typing import Any

from aiokafka.conn import AIOKafkaConnection, CloseReason

_GRACE = 1  # seconds, so that a caller who still waits gets aiokafka's own timeout
_send = AIOKafkaConnection.send


def _close_if_unanswered(connection: AIOKafkaConnection, number: int) -> None:
    if any(asked == number for asked, *_ in connection._requests):
        connection.close(CloseReason.CONNECTION_TIMEOUT)


def _watched_send(connection: AIOKafkaConnection, request: Any, expect_response: bool = True) -> Any:
    answer, seconds = _send(connection, request, expect_response), connection._request_timeout + _GRACE
    asyncio.get_running_loop().call_later(seconds, _close_if_unanswered, connection, connection._correlation_id)
    return answer


def close_silent_connections() -> None:
    AIOKafkaConnection.send = _watched_send
