"""Matrix products in int8 on an x86 CPU, with one scale a token, so that no text depends on its batch mates."""

import warnings

import torch

# A float this large has no fraction, so adding it rounds, and its low byte is the result: several times a cast's speed.
_WHOLE = 1.5 * 2**23


def available() -> bool:
    return torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def has_vnni() -> bool:
    """Return whether the CPU has instructions for int8 products. Every one with AMX does."""
    return bool(torch.cpu._is_vnni_supported())


def weight_bits() -> int:
    """Return a weight's bits. Without VNNI, pairs of products are summed in 16 bits, which 7 cannot overflow."""
    return 8 if has_vnni() else 7


def balance(peaks: torch.Tensor) -> torch.Tensor:
    """Return what moves outliers from a product's inputs into its weight. `peaks` has each one's usual largest."""
    return (peaks.float() / peaks.float().median().clamp_min(1e-20)).clamp_min(1).pow(0.5)


def rounded(weight: torch.Tensor, factors: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the weight times the balance's factors in int8, and the scale of each of its rows."""
    balanced = weight.float() * factors  # changed in place below: new memory is most of a model's time to load
    scales = torch.maximum(balanced.amax(1), -balanced.amin(1)).clamp_min(1e-20) / (2 ** (weight_bits() - 1) - 1)
    return balanced.div_(scales[:, None]).round_().to(torch.int8).contiguous(), scales


class Product:
    """The product `rows @ weight.T`."""

    def __init__(self, weight: torch.Tensor, peaks: torch.Tensor) -> None:
        whole, self._scales = rounded(weight, factors := balance(peaks))
        self._inverse = 1 / factors
        self._pack(whole)

    def _pack(self, weight: torch.Tensor) -> None:
        self._packed = torch.ops.onednn.qlinear_prepack(weight, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._middle = torch.full_like(self._inverse, _WHOLE + 128)  # a row, since torch vectorises one broadcast only

    def _multiply(self, rows: torch.Tensor, factors: torch.Tensor) -> torch.Tensor:
        """Round `rows * factors`, which lie within ±127, and multiply them by the weight. `rows` is overwritten."""
        whole = torch.addcmul(self._middle, rows, factors, out=rows).view(torch.int32).to(torch.uint8)
        result: torch.Tensor = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, 128, self._packed, self._scales, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return result

    def __call__(self, rows: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
        rows = rows * self._inverse
        scale = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_min_(1e-20).div_(127)
        result = self._multiply(rows, 1 / scale)
        return result.mul_(scale) if bias is None else torch.addcmul(bias, result, scale, out=result)


class FbgemmProduct(Product):
    """The same product through FBGEMM, which packs the weight once.

    Without VNNI, oneDNN packs it again at every call, and so takes four times as long for a decoding step's few rows.
    """

    def _pack(self, weight: torch.Tensor) -> None:
        zeros = torch.zeros(len(weight), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):  # torch has deprecated its quantised tensors
            quantised = torch._make_per_channel_quantized_tensor(weight, self._scales.double(), zeros, 0)
            self._packed = torch.ops.quantized.linear_prepack(quantised, None)

    def _multiply(self, rows: torch.Tensor, factors: torch.Tensor) -> torch.Tensor:
        multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        result: torch.Tensor = multiply(rows.mul_(factors), 1.0, 128, self._packed)
        return result


def for_few_rows() -> type[Product]:
    return Product if has_vnni() else FbgemmProduct
