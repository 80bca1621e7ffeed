"""Pack texts end to end into rows of a few widths, so that little is padding and an engine meets few shapes."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from heapq import heapreplace

_ROW_WIDTHS = (32, 48, 64, 80)  # tokens; attention's cost for each token grows with the width of its row
_STEP = 16  # widths are multiples of this
_BATCH = 512  # tokens; a CPU is fastest while a batch's activations fit its cache

Row = list[int]  # the indices of its texts
Batch = tuple[int, list[Row]]  # rows, after the width to which they are padded


def width_for(tokens: int) -> int:
    return _STEP * math.ceil(tokens / _STEP)


def _rows(lengths: Sequence[int], usual_width: int) -> Iterator[tuple[int, Row]]:
    """Yield rows with their widths, widest first. Each takes the longest text that still fits, again and again."""
    left = sorted(range(len(lengths)), key=lengths.__getitem__)
    while left:
        row, used, room = [], 0, max(width_for(lengths[left[-1]]), usual_width)
        while fitting := bisect_right(left, room - used, key=lengths.__getitem__):
            row.append(left.pop(fitting - 1))
            used += lengths[row[-1]]
        yield width_for(used), row


def _batches(lengths: Sequence[int], cores: int, usual_width: int) -> list[Batch]:
    """Return batches that are about as large, and at best a multiple of `cores` in number."""
    rows = sorted(_rows(lengths, usual_width), key=lambda pair: -pair[0])
    total = sum(width for width, _ in rows)
    size = total / (cores * math.ceil(total / _BATCH / cores))
    packed: list[Batch] = []
    for width, row in rows:
        if not packed or packed[-1][0] * len(packed[-1][1]) >= size:
            packed.append((width, []))
        packed[-1][1].append(row)
    return packed


def _largest_load(packed: Sequence[Batch], cores: int) -> int:
    """Return the most tokens that a core gets, padding included. Each batch goes to the first core that is free."""
    loads = [0] * cores
    for width, rows in packed:
        heapreplace(loads, loads[0] + width * len(rows))
    return max(loads)


def batches(lengths: Sequence[int], cores: int) -> list[Batch]:
    """Return the batches that the cores finish soonest. With few texts, one row too many leaves a core idle."""
    candidates = (_batches(lengths, cores, width) for width in _ROW_WIDTHS)
    return min(candidates, key=lambda packed: _largest_load(packed, cores))
