"""The path of a POST request: past the guard, to its route, and back as a response or an error."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

import orjson
from fastapi import Request, Response
from starlette.requests import ClientDisconnect

from tonedown.api import multipart, perspective
from tonedown.api.batcher import Overloaded
from tonedown.api.bodies import BodyReader
from tonedown.api.errors import ApiError
from tonedown.api.route import Route
from tonedown.api.service import Service
from tonedown.contract import metrics
from tonedown.contract.errors import TryAgain

_Result = TypeVar("_Result")
JSON = "application/json"
_HEADERS = {
    401: {"WWW-Authenticate": 'Bearer realm="tonedown"'},  # Google's Python client cannot parse a bare scheme
    408: {"Connection": "close"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "2"},
}
_BODIES_BYTES = 64 << 20  # over all requests
_BATCHES_BYTES = 16 << 20  # apart, because a batch is read before its keys can be checked
_PARTS_AT_ONCE = 4  # so that one batch does not fill the queues
_log = logging.getLogger(__name__)


def _as_api_error(error: Exception) -> ApiError:
    if isinstance(error, ApiError):
        return error
    if isinstance(error, Overloaded):
        return ApiError(429, "overloaded", "too many requests are waiting")
    if isinstance(error, TryAgain):
        return ApiError(503, "models_unavailable", "the models do not answer")
    if isinstance(error, ClientDisconnect):
        return ApiError(499, "client_closed_request", "the client hung up")  # nginx's status; only the metrics see it
    _log.exception("a request failed")
    return ApiError(500, "internal", "the server failed; its log says where")


async def _while_connected(request: Request, work: Awaitable[_Result]) -> _Result:
    """Return the work's result, or cancel it and raise `ClientDisconnect`. The body must have been read."""
    working, hang_up = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, hang_up], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        hang_up.cancel()


def error_response(error: Exception, error_body: Callable[[ApiError], object]) -> Response:
    api_error = _as_api_error(error)
    return Response(orjson.dumps(error_body(api_error)), api_error.status, _HEADERS.get(api_error.status), JSON)


async def _respond(path: str, work: Awaitable[Response], error_body: Callable[[ApiError], object]) -> Response:
    """Return the work's response, or the one for its error, and count it in the metrics."""
    with metrics.REQUEST_SECONDS.labels(path).time():
        try:
            response = await work
        except Exception as error:
            response = error_response(error, error_body)
    metrics.REQUESTS.labels(path, response.status_code).inc()
    return response


class Endpoints:
    def __init__(self, service: Service) -> None:
        self._service, self._guard = service, service.guard
        self._bodies, self._batches = BodyReader(_BODIES_BYTES), BodyReader(_BATCHES_BYTES)

    async def _handle(self, route: Route, request: Request, body: bytes) -> Response:
        return Response(orjson.dumps(await route.handler(self._service, request, body)), media_type=JSON)

    async def _single(self, route: Route, request: Request) -> Response:
        self._guard.check_site(request)
        self._guard.check_key(request)
        async with self._bodies.read(request) as body:
            return await _while_connected(request, self._handle(route, request, body))

    def for_route(self, route: Route) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            return await _respond(route.path, self._single(route, request), route.error_body)

        return endpoint

    async def _part(self, part: multipart.Part, slots: asyncio.Semaphore) -> Response:
        for route in perspective.ROUTES:
            if part.method == "POST" and part.path.endswith(route.path):  # a proxy cannot strip its prefix from a part
                async with slots:
                    return await _respond(route.path, self._handle(route, part.request, part.body), route.error_body)
        return error_response(
            ApiError(404, "not_found", "A batch may hold only Perspective's methods."), perspective.error_body
        )

    async def _parts(self, parts: list[multipart.Part]) -> Response:
        slots = asyncio.Semaphore(_PARTS_AT_ONCE)
        responses = await asyncio.gather(*(self._part(part, slots) for part in parts))
        return multipart.combine(zip(parts, responses, strict=True))

    async def _batch(self, request: Request) -> Response:
        self._guard.check_site(request)
        async with self._batches.read(request) as body:
            parts = multipart.parse(request, body)
            # One wrong key fails the whole batch, because Google's Python client crashes on a part that is a 401.
            for part in parts:
                self._guard.check_key(part.request)
            return await _while_connected(request, self._parts(parts))

    async def batch(self, request: Request) -> Response:
        """Answer several of Perspective's requests, as Google's clients batch them."""
        return await _respond(perspective.BATCH_PATH, self._batch(request), perspective.error_body)
