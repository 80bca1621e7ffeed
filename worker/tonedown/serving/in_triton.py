"""Host an engine in Triton's Python backend.

Every model takes TEXT, one string a row, and answers each request with one JSON document a row and its
version. An empty row is one that the scheduler has deferred.
"""

import ctypes
import gc
import os
from pathlib import Path
from typing import Any

import numpy
import orjson
import triton_python_backend_utils as triton

from tonedown.contract.models import ANSWER, CANARY, PRIORITY, Priority
from tonedown.serving import device
from tonedown.serving.load import load_engine
from tonedown.serving.scheduler import Scheduler


class HostedEngine:
    def initialize(self, arguments: dict[str, str]) -> None:
        chosen = device.choose(int(arguments["model_instance_device_id"]))  # 0 where Triton sees no GPU
        folder = Path(arguments["model_repository"], arguments["model_version"])
        os.environ.setdefault("TOKENIZERS_PARALLELISM", str(chosen != "cpu"))
        self._engine = load_engine(folder, chosen)
        self._engine.run([CANARY])  # loads it
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)  # the weights in fp32 are freed, but glibc would keep their memory
        self._version, self._scheduler = self._engine.version, Scheduler(self._engine.run)

    def execute(self, requests: list[Any]) -> list[Any]:
        columns = [triton.get_input_tensor_by_name(request, "TEXT").as_numpy()[:, 0] for request in requests]
        texts = [text.decode(errors="replace") for column in columns for text in column]
        try:
            requested = [Priority(orjson.loads(request.parameters())[PRIORITY]) for request in requests]
            priorities = [priority for priority, column in zip(requested, columns, strict=True) for _ in column]
            answers = self._scheduler.run(texts, priorities)
        except Exception as error:  # its message may quote a post
            return [triton.InferenceResponse([], triton.TritonError(type(error).__name__)) for _ in requests]
        rows = (orjson.dumps(answers[index]) if index in answers else b"" for index in range(len(texts)))
        return [self._response([next(rows) for _ in column]) for column in columns]

    def _response(self, rows: list[bytes]) -> Any:
        documents = numpy.array(rows, dtype=object).reshape(-1, 1)
        versions = numpy.full((len(rows), 1), self._version, dtype=numpy.int64)
        return triton.InferenceResponse([triton.Tensor(ANSWER, documents), triton.Tensor("VERSION", versions)])
