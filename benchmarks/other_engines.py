"""A member in ONNX Runtime and in OpenVINO, as their own tools quantise it, behind our tokenising and calibration.

It needs `pip install 'onnx<1.19' onnxruntime nncf`: a later onnx needs numpy 2.
"""

import os

# All three would report their use to their makers.
os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "OPENVINO_TELEMETRY_OPTOUT": "1", "NNCF_CI": "1"}

import tempfile
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

import nncf
import numpy
import onnxruntime
import openvino
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model

from tonedown.serving import convert, members
from tonedown.serving.engines import int8
from tonedown.serving.engines.classifier import Classifier

_BATCH = 16  # sorted by length, with a core each
_INPUTS = ["input_ids", "attention_mask"]

_Arrays = dict[str, numpy.ndarray]
_Runner = Callable[[_Arrays], numpy.ndarray]


def _padded(tokens: list[list[int]]) -> _Arrays:
    mask = numpy.arange(max(map(len, tokens))) < numpy.array([*map(len, tokens)])[:, None]
    ids = numpy.ones(mask.shape, numpy.int64)
    ids[mask] = [token for row in tokens for token in row]
    return dict(zip(_INPUTS, (ids, mask.astype(numpy.int64)), strict=True))


class _Peer(Classifier):
    """Our tokenising, batching and calibration around another's forward pass."""

    def __init__(self, folder: Path, run: _Runner) -> None:
        self._peer = run
        super().__init__(folder, "cpu")
        self.compiles = False

    def batches(self, tokens: list[list[int]]) -> list[list[int]]:
        order = sorted(range(len(tokens)), key=lambda index: len(tokens[index]))
        return [order[start : start + _BATCH] for start in range(0, len(order), _BATCH)]

    def _fast_forward(self) -> Callable[[list[list[int]]], torch.Tensor]:
        return lambda tokens: torch.tensor(self._peer(_padded(tokens)))


def _exported(member: members.Member, example: _Arrays, path: Path) -> Path:
    model = convert.classifier(member)[0].float().eval()
    model.set_attn_implementation("eager")
    axes = {name: {0: "texts", 1: "tokens"} for name in _INPUTS}
    inputs = tuple(map(torch.tensor, example.values()))
    torch.onnx.export(model, inputs, path, input_names=_INPUTS, dynamic_axes=axes, opset_version=17, dynamo=False)
    return path


def _for_each_thread(start: Callable[[int], _Runner]) -> _Runner:
    """So that a peer has a core to a batch wherever ours has."""
    runner = cache(lambda _thread: start(torch.get_num_threads()))

    def run(arrays: _Arrays) -> numpy.ndarray:
        return runner(threading.get_ident())(arrays)

    return run


def _session(path: Path) -> _Runner:
    model = path.read_bytes()

    def start(cores: int) -> _Runner:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = cores
        session = onnxruntime.InferenceSession(model, options)
        return lambda arrays: session.run(None, arrays)[0]

    return _for_each_thread(start)


def _onnx_int8(path: Path, heads: int, width: int) -> _Runner:
    """Fused, then with a scale for each channel of a weight, and one found at run time for each input."""
    fused, small = path.with_name("fused.onnx"), path.with_name("int8.onnx")
    model = optimize_model(str(path), "bert", heads, width)
    for node in model.get_nodes_by_op_type("Attention"):  # it gives a pruned layer all the heads of a whole one
        count = next(attribute for attribute in node.attribute if attribute.name == "num_heads")
        count.i = model.get_initializer(node.input[1]).dims[1] // 3 // (width // heads)
    model.save_model_to_file(str(fused))
    options = {"per_channel": True, "reduce_range": int8.weight_bits() < 8, "weight_type": QuantType.QInt8}
    products = ["MatMul", "Attention"]
    quantize_dynamic(fused, small, products, **options, extra_options={"DefaultTensorType": 1})
    return _session(small)


def _openvino_int8(path: Path, sample: list[_Arrays]) -> _Runner:
    """With fixed scales from the sample, and SmoothQuant."""
    model, data = openvino.Core().read_model(path), nncf.Dataset(sample)
    model = nncf.quantize(model, data, subset_size=len(sample), model_type=nncf.ModelType.TRANSFORMER)

    def start(cores: int) -> _Runner:
        # Pinned, every model of one thread would take the same core.
        compiled = openvino.compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": cores, "ENABLE_CPU_PINNING": False})
        return lambda arrays: compiled(arrays)[0]

    return _for_each_thread(start)


def engines(member: members.Member, folder: Path, sample: list[str]) -> dict[str, Classifier]:
    """Return the built member in each of the other engines. `sample` gives OpenVINO its fixed scales."""
    ours = Classifier(folder, "cpu")
    tokens, shape = ours.tokens(sample), (ours.config["num_attention_heads"], ours.config["hidden_size"])
    with tempfile.TemporaryDirectory() as scratch:
        path = _exported(member, _padded(tokens[:4]), Path(scratch, "fp32.onnx"))
        return {
            "ONNX Runtime": _Peer(folder, _onnx_int8(path, *shape)),
            "OpenVINO with NNCF": _Peer(folder, _openvino_int8(path, [_padded([row]) for row in tokens])),
        }
