"""One Triton server: the models that it serves, their versions, and calls to them."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import grpc
import numpy
import orjson
from tritonclient.grpc.aio import InferenceServerClient, InferInput
from tritonclient.utils import InferenceServerException

from tonedown.adapters.triton.scheduler import Scheduler
from tonedown.config.settings import Settings
from tonedown.contract.errors import TryAgain
from tonedown.contract.models import (
    ANSWER,
    CANARY,
    LANGUAGES,
    PRIORITY,
    Model,
    Priority,
    gives_verdicts,
    is_member,
    member_names,
)

_Answer = TypeVar("_Answer")
_CHANNEL = [
    ("grpc.max_receive_message_length", 64 << 20),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 2_000),
    ("grpc.enable_http_proxy", 0),
]
_OTHER_VERSION = "serves models of another version of Tonedown: run `tonedown models build` and Triton from this one"


class Server:
    def __init__(self, host: str, address: str, settings: Settings, on_answer: Callable[[], None]) -> None:
        authority = None
        if settings.triton_ca_file:
            authority = grpc.ssl_channel_credentials(settings.triton_ca_file.read_bytes())
        options = [*_CHANNEL, ("grpc.default_authority", host)]  # the certificate names the host, not its address
        self.client = InferenceServerClient(address, ssl=settings.triton_tls, creds=authority, channel_args=options)
        self.scheduler = Scheduler(settings.triton_request_bytes)
        self._address, self._on_answer = address, on_answer
        self._timeout, self._timeout_factor = settings.triton_timeout, 1
        self.versions: dict[str, int] = {}  # empty until the server has answered, and again after any failure
        self.languages: dict[str, list[str]] = {}
        self.discovery: asyncio.Task[None] | None = None
        self.failed_at, self.error = -math.inf, ""

    def failed(self, cause: str) -> TryAgain:
        """Forget the server's models, and return the error to raise."""
        self.versions, self.failed_at, self.error = {}, time.monotonic(), f"Triton at {self._address} {cause}"
        return TryAgain("triton", self.error)

    async def discover(self, members_only: bool) -> None:
        """Learn the models and their versions, which depend on the hardware that they run on."""
        try:
            index = await self.client.get_model_repository_index(client_timeout=5)
            if any(is_member(model.name) and model.state != "READY" for model in index.models):
                raise self.failed("has a member that is not loaded")
            names = [model.name for model in index.models if model.state == "READY"]
            names = [name for name in names if gives_verdicts(name) or not members_only]
            described = [await self.client.get_model_metadata(name, client_timeout=5) for name in names]
            ours = [model.name for model in described if any(output.name == ANSWER for output in model.outputs)]
            if member_names(names) != member_names(ours):
                raise self.failed(_OTHER_VERSION)
            if not member_names(ours):
                raise self.failed("serves no member: point it at the folder from `tonedown models build`")
            answers = await asyncio.gather(*(self.infer(name, [CANARY.encode()], Priority.NORMAL) for name in ours))
            self.languages = {name: codes for name in member_names(ours) if (codes := await self._declared(name))}
            self.versions = {name: version for name, (version, _) in zip(ours, answers, strict=True)}
        except InferenceServerException as error:
            self.failed(f"answered {error.status()}")
        except TryAgain:
            pass

    async def _declared(self, model: str) -> list[str]:
        parameters = (await self.client.get_model_config(model, client_timeout=5)).config.parameters
        return parameters[LANGUAGES].string_value.split(",") if LANGUAGES in parameters else []

    async def infer(self, model: str, texts: list[bytes], priority: Priority) -> tuple[int, list[bytes]]:
        """Send one request, and return the model's version and its rows."""
        column = InferInput("TEXT", [len(texts), 1], "BYTES")
        column.set_data_from_numpy(numpy.array(texts, dtype=object).reshape(-1, 1))
        try:
            seconds = self._timeout * self._timeout_factor
            answer = await self.client.infer(
                model, [column], client_timeout=seconds, parameters={PRIORITY: priority.value}
            )
        except InferenceServerException as error:
            if "DEADLINE" in str(error.status()):
                self._timeout_factor = min(2 * self._timeout_factor, 8)  # a server that is merely slow must finish
            raise self.failed(f"answered {error.status()} for {model}") from None
        self._on_answer()
        return int(answer.as_numpy("VERSION")[0, 0]), list(answer.as_numpy(ANSWER)[:, 0])

    def decay_timeout(self) -> None:
        self._timeout_factor = max(self._timeout_factor // 2, 1)


class ServedModels:
    """One server's models, as they were when the batch began."""

    def __init__(self, server: Server, priority: Priority) -> None:
        self._server, self._priority, self.languages = server, priority, server.languages
        self.versions: Mapping[str, int] = server.versions

    async def run(self, model: Model[_Answer], texts: Sequence[str]) -> list[_Answer | None]:
        async def send(request: list[bytes]) -> list[bytes]:
            if self._server.versions.get(model) != self.versions[model]:
                raise TryAgain("triton", self._server.error)
            version, rows = await self._server.infer(model, request, self._priority)
            if version != self.versions[model]:
                raise self._server.failed(f"now serves another version of {model}")
            return rows

        return [orjson.loads(row) for row in await self._server.scheduler.run(model, self._priority, texts, send)]
