"""Host an engine in Triton's Python backend.

Every model takes TEXT, one string a row, and answers each request with RESULT, one JSON document a row, and VERSION.
"""

import os
from pathlib import Path
from typing import Any

import numpy
import orjson
import triton_python_backend_utils as triton

from tonedown.contract.categories import CLASSES
from tonedown.contract.models import WITH_CATEGORIES
from tonedown.serving.load import load_engine


class HostedEngine:
    def initialize(self, arguments: dict[str, str]) -> None:
        on_gpu = arguments["model_instance_kind"] == "GPU"
        folder = Path(arguments["model_repository"], arguments["model_version"])
        os.environ.setdefault("TOKENIZERS_PARALLELISM", str(on_gpu))
        self._engine = load_engine(folder, f"cuda:{arguments['model_instance_device_id']}" if on_gpu else "cpu")
        self._version = self._engine.version

    def execute(self, requests: list[Any]) -> list[Any]:
        columns = [triton.get_input_tensor_by_name(request, "TEXT").as_numpy()[:, 0] for request in requests]
        try:
            results = iter(self._engine.run([text.decode(errors="replace") for column in columns for text in column]))
        except Exception as error:  # its message may quote a post
            return [triton.InferenceResponse([], triton.TritonError(type(error).__name__)) for _ in requests]
        asked = zip(requests, columns, strict=True)
        return [self._response(request, [next(results) for _ in column]) for request, column in asked]

    def _response(self, request: Any, results: list[Any]) -> Any:
        if self._engine.options["kind"] == "member" and not orjson.loads(request.parameters()).get(WITH_CATEGORIES):
            results = [result and result[: len(CLASSES)] for result in results]
        documents = numpy.array([[orjson.dumps(result)] for result in results], dtype=object)
        versions = numpy.full((len(results), 1), self._version, dtype=numpy.int64)
        return triton.InferenceResponse([triton.Tensor("RESULT", documents), triton.Tensor("VERSION", versions)])
