"""Pack texts end to end into rows of a few widths, so that little is padding and an engine meets few shapes."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence

_ROW = 64  # tokens; attention's cost for each token grows with this
_STEP = 16  # widths are multiples of this
_BATCH = 512  # tokens; a CPU is fastest while a batch's activations fit its cache

Row = list[int]  # the indices of its texts


def width_for(tokens: int) -> int:
    return _STEP * math.ceil(tokens / _STEP)


def _rows(lengths: Sequence[int]) -> Iterator[tuple[int, Row]]:
    """Yield rows with their widths, widest first. Each takes the longest text that still fits, again and again."""
    left = sorted(range(len(lengths)), key=lengths.__getitem__)
    while left:
        row, used, room = [], 0, max(width_for(lengths[left[-1]]), _ROW)
        while fitting := bisect_right(left, room - used, key=lengths.__getitem__):
            row.append(left.pop(fitting - 1))
            used += lengths[row[-1]]
        yield width_for(used), row


def batches(lengths: Sequence[int], cores: int) -> list[tuple[int, list[Row]]]:
    """Return batches of rows, each with its width. They are about as large, and a multiple of `cores` in number."""
    rows = sorted(_rows(lengths), key=lambda pair: -pair[0])
    total = sum(width for width, _ in rows)
    size = total / (cores * math.ceil(total / _BATCH / cores))
    packed: list[tuple[int, list[Row]]] = []
    for width, row in rows:
        if not packed or packed[-1][0] * len(packed[-1][1]) >= size:
            packed.append((width, []))
        packed[-1][1].append(row)
    return packed
