"""Matrix products in int8 on an x86 CPU, with one scale a token, so that no text depends on its batch mates."""

import torch

# A float this large has no fraction, so adding it rounds, and its low byte is the result: several times a cast's speed.
_WHOLE = 1.5 * 2**23


def available() -> bool:
    return torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def weight_bits() -> int:
    """Without VNNI, pairs of products are summed in 16 bits, which 7-bit weights cannot overflow."""
    return 8 if torch.cpu._is_vnni_supported() else 7


class Product:
    """`rows @ weight.T`. `peaks`, each column's usual largest input, moves the inputs' outliers into the weight."""

    def __init__(self, weight: torch.Tensor, peaks: torch.Tensor) -> None:
        balance = (peaks.float() / peaks.float().median().clamp_min(1e-20)).clamp_min(1).pow(0.5)
        balanced = weight.float() * balance  # changed in place below: new memory is most of a model's time to load
        top = 2 ** (weight_bits() - 1) - 1
        self._inverse = 1 / balance
        self._scales = torch.maximum(balanced.amax(1), -balanced.amin(1)).clamp_min(1e-20) / top
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        rounded = balanced.div_(self._scales[:, None]).round_().to(torch.int8).contiguous()
        self._packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self._middle = torch.full_like(balance, _WHOLE + 128)  # a row, because torch vectorises one broadcast only

    def __call__(self, rows: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
        rows = rows * self._inverse
        scale = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_min_(1e-20).div_(127)
        rounded = torch.addcmul(self._middle, rows, 1 / scale, out=rows).view(torch.int32).to(torch.uint8)
        result: torch.Tensor = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 128, self._packed, self._scales, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return result.mul_(scale) if bias is None else torch.addcmul(bias, result, scale, out=result)
