"""Sums of linearly interpolated rows, and their transpose, with no stored matrix."""

import numpy as np
import torch.nn.functional as F
from numba import njit
from torch import Tensor

from lightning_equi.native.threads import run_parts, thread_count

_CHUNK = 1024  # outputs whose taps stay in the first-level cache


@njit(nogil=True, cache=True, error_model="numpy", fastmath={"contract", "nnan"})
def _taps(
    x: np.ndarray, y: np.ndarray, m: np.ndarray, width: int, cell: np.ndarray, low: np.ndarray, high: np.ndarray
) -> None:
    """Rows carry one zero in front and two behind, where every position outside them lands."""
    a, b, c, d, e, f = m[0, 0], m[0, 1], m[0, 2], m[1, 0], m[1, 1], m[1, 2]
    for o in range(len(x)):
        depth = d * x[o] + e * y[o] + f
        near = 1 / depth if depth > 1e-6 else 0.0
        position = min(max((a * x[o] + b * y[o] + c) * near + 1, 0.0), width + 1.0)
        floor = np.floor(position)
        cell[o] = np.int32(floor)
        high[o] = (position - floor) * near * near
        low[o] = (floor + 1 - position) * near * near


@njit(nogil=True, cache=True)
def _sweep(
    rows: np.ndarray, sums: np.ndarray, points: np.ndarray, maps: np.ndarray,
    outputs: tuple[int, int], row_range: tuple[int, int], transpose: bool,
) -> None:  # fmt: skip
    cell, low, high = np.empty(_CHUNK, np.uint32), np.empty(_CHUNK, rows.dtype), np.empty(_CHUNK, rows.dtype)
    one = np.uint32(1)
    for start in range(outputs[0], outputs[1], _CHUNK):
        stop = min(start + _CHUNK, outputs[1])
        x, y = points[0, start:stop], points[1, start:stop]
        for t in range(row_range[0], row_range[1]):
            _taps(x, y, maps[t], rows.shape[2] - 3, cell, low, high)
            for n in range(len(rows)):
                row, total = rows[n, t], sums[n, start:stop]
                if transpose:
                    for o in range(len(total)):
                        row[cell[o]] += low[o] * total[o]
                        row[cell[o] + one] += high[o] * total[o]
                else:
                    for o in range(len(total)):
                        total[o] += low[o] * row[cell[o]] + high[o] * row[cell[o] + one]


def _run(rows: Tensor, sums: Tensor, points: Tensor, maps: Tensor, transpose: bool) -> None:
    arrays = [tensor.detach().contiguous().numpy() for tensor in (rows, sums, points.T, maps)]

    def work(_: int, start: int, stop: int) -> None:  # each thread owns what it writes
        ranges = ((0, len(points)), (start, stop)) if transpose else ((start, stop), (0, len(maps)))
        _sweep(*arrays, *ranges, transpose)

    run_parts(work, len(maps) if transpose else len(points), thread_count(100 * sums.numel() * len(maps)))


def gather(rows: Tensor, points: Tensor, maps: Tensor) -> Tensor:
    """``(N, rows, width)`` to ``(N, outputs)``."""
    sums = rows.new_zeros(len(rows), len(points))
    _run(F.pad(rows, (1, 2)), sums, points, maps, transpose=False)
    return sums


def scatter(sums: Tensor, points: Tensor, maps: Tensor, width: int) -> Tensor:
    """``(N, outputs)`` to ``(N, rows, width)``."""
    rows = sums.new_zeros(len(sums), len(maps), width + 3)
    _run(rows, sums, points, maps, transpose=True)
    return rows[..., 1:-2]
