"""An encoder's layers as an OpenVINO graph, for a CPU with VNNI or AMX.

The arithmetic is that of `int8.py`. Its scale for each token is as fast here as fixed scales, and has half their error.
The graph is built from the weights, because a traced one would pad every text and need two more packages.
"""

import sys
from collections.abc import Sequence
from typing import Any

import numpy
import torch
from torch import Tensor

from tonedown.serving.engines import int8, packing
from tonedown.serving.engines.layer import Layer, Norm
from tonedown.serving.engines.linear import Linear

# OpenVINO reports its use when it imports its converter, and does without one that cannot be imported.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]

import openvino  # noqa: E402
from openvino import opset13 as ops  # noqa: E402

_HIDDEN = numpy.float32(-1e4)  # added to the attention between two texts of a row


def _constant(values: Tensor | float) -> Any:
    return ops.constant(numpy.asarray(values, numpy.float32))


def _products(rows: Any, *linears: Linear) -> list[Any]:
    """Return the rows times each weight. The linears must have seen the same sample, so they share one rounding."""
    balance = int8.balance(linears[0].peaks)
    rows = ops.multiply(rows, _constant(1 / balance))
    scale = ops.maximum(ops.reduce_max(ops.absolute(rows), [-1], True), _constant(1e-20))
    limits = [_constant(limit) for limit in (-128 / 127, 1) * 2]
    rounded, results = ops.fake_quantize(ops.divide(rows, scale), *limits, 256), []
    for linear in linears:
        whole, steps = int8.rounded(linear.weight, balance)
        weight = ops.multiply(ops.convert(ops.constant(whole.numpy()), "f32"), _constant(steps[:, None]))
        product = ops.multiply(ops.matmul(rounded, weight, False, True), scale)
        results.append(product if linear.bias is None else ops.add(product, _constant(linear.bias)))
    return results


def _normalised(rows: Any, norm: Norm) -> Any:
    standard = ops.mvn(rows, [-1], True, norm.eps, "inside_sqrt")
    return ops.add(ops.multiply(standard, _constant(norm.weight)), _constant(norm.bias))


def _attended(states: Any, mask: Any, layer: Layer) -> Any:
    width = len(layer.query.weight)
    by_head = (
        ops.transpose(ops.reshape(rows, [0, 0, width // layer.head_width, layer.head_width], True), [0, 2, 1, 3])
        for rows in _products(states, layer.query, *layer.key_value.halves())
    )
    seen = ops.scaled_dot_product_attention(*by_head, mask)
    return ops.reshape(ops.transpose(seen, [0, 2, 1, 3]), [0, 0, width], True)


def _graph(norm: Norm, layers: Sequence[Layer]) -> Any:
    """Return a model from the embeddings, the mask and the places of the tokens that are wanted, to their states."""
    width = len(norm.weight)
    shapes = ([-1, -1, width], numpy.float32), ([-1, 1, -1, -1], numpy.float32), ([-1], numpy.int64)
    embedded, mask, wanted = inputs = [ops.parameter(*shape) for shape in shapes]
    states = _normalised(embedded, norm)
    for layer in layers:
        seen = _attended(states, mask, layer)
        if layer is layers[-1]:
            pairs = (seen, len(layer.query.weight)), (states, width)
            seen, states = (ops.gather(ops.reshape(rows, [-1, n], False), wanted, 0) for rows, n in pairs)
        states = _normalised(ops.add(*_products(seen, layer.merge), states), layer.norms[0])
        wide = ops.gelu(*_products(states, layer.widen), "erf")
        states = _normalised(ops.add(*_products(wide, layer.narrow), states), layer.norms[1])
    return openvino.Model([states], inputs)


class Compiled:
    """It gives each core a batch of its own. The layers must have seen a sample, and are not needed afterwards."""

    def __init__(self, words: Tensor, places: Tensor, norm: Norm, layers: Sequence[Layer]) -> None:
        self._words, self._places, self._cores = words, places, torch.get_num_threads()
        options = {
            "NUM_STREAMS": self._cores,
            "INFERENCE_NUM_THREADS": self._cores,
            "INFERENCE_PRECISION_HINT": "f32",  # bf16 between the products is no faster
            "ENABLE_CPU_PINNING": False,  # other models' processes share the cores
        }
        model = openvino.Core().compile_model(_graph(norm, layers), "CPU", options)
        self._queue = openvino.AsyncInferQueue(model, 2 * self._cores)
        self._queue.set_callback(lambda request, states: states.append(request.get_output_tensor().data.copy()))

    def _inputs(self, rows: list[list[list[int]]], width: int, first_only: bool) -> list[Any]:
        tokens, places, owners = numpy.zeros((3, len(rows), width), numpy.int64)
        for number, row in enumerate(rows):
            start = 0
            for owner, text in enumerate(row, start=1):
                span = number, slice(start, start := start + len(text))
                tokens[span], places[span], owners[span] = text, numpy.arange(len(text)), owner
        wanted = numpy.flatnonzero((owners > 0) & (places == 0) if first_only else owners)
        mask = _HIDDEN * (owners[:, None, :, None] != owners[:, None, None, :])
        embedded = self._places[torch.from_numpy(places)].add_(self._words[torch.from_numpy(tokens)])
        return [embedded.numpy(), mask, numpy.resize(wanted, packing.width_for(len(wanted)))]

    def __call__(self, texts: Sequence[list[int]], first_only: bool = False) -> Tensor:
        started: list[tuple[list[int], list[Any]]] = []
        for width, rows in packing.batches([*map(len, texts)], self._cores):
            started.append(([index for row in rows for index in row], []))
            inputs = self._inputs([[texts[index] for index in row] for row in rows], width, first_only)
            self._queue.start_async(inputs, started[-1][1])
        self._queue.wait_all()
        by_text: dict[int, Any] = {}
        for indices, (states,) in started:
            ends = numpy.cumsum([1 if first_only else len(texts[index]) for index in indices])
            by_text.update(zip(indices, numpy.split(states, ends), strict=False))
        return torch.from_numpy(numpy.concatenate([by_text[index] for index in range(len(texts))]))
