"""A linear layer that can go over to int8 once it has seen a sample of its inputs."""

import contextlib
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from tonedown.serving.engines.int8 import Product


class Linear:
    """Its `peaks` are the largest inputs that it saw while it was `observed`. They show which hold outliers."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None, kernel: type[Product] = Product) -> None:
        self.weight, self.bias, self._kernel = weight, bias, kernel
        self._product: Product | None = None
        self.peaks, self.observing = torch.empty(0), False

    def quantise(self) -> None:
        """Run in int8 from now on. It needs the peaks."""
        self._product, self.weight = self._kernel(self.weight, self.peaks), torch.empty(0)

    def halves(self) -> list["Linear"]:
        """Return the two layers that were joined into this one."""
        biases = (None, None) if self.bias is None else self.bias.chunk(2)
        return [Linear(*parts) for parts in zip(self.weight.chunk(2), biases, strict=True)]

    def __call__(self, rows: Tensor) -> Tensor:
        if self._product:
            return self._product(rows, self.bias)
        if self.observing:
            self.peaks = rows.abs().amax(dim=0)
        return functional.linear(rows, self.weight.to(rows.dtype), self.bias)


@contextlib.contextmanager
def observed(linears: Sequence[Linear]) -> Iterator[None]:
    """Let the layers take their peaks from the sample that is run in this block."""
    for linear in linears:
        linear.observing = True
    yield
    for linear in linears:
        linear.observing = False
