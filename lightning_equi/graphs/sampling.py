"""Where the features live: even point sets on the group, and even subsets of the measured lines."""

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor


def even_cube(n: int, dimension: int) -> Tensor:
    """``n`` low-discrepancy points in the unit cube, ``(n, dimension)``, in closed form so that they never change.

    The first coordinate rises evenly. The others are the Kronecker sequence of the generalised golden ratio.
    """
    ratio = 2.0
    for _ in range(64):
        ratio = (1 + ratio) ** (1 / dimension)
    steps = ratio ** -torch.arange(1, dimension, dtype=torch.float64)
    index = torch.arange(n, dtype=torch.float64)[:, None] + 0.5
    return torch.cat([index / n, (index * steps) % 1], -1)


def _embed(lines: Tensor, turn: float) -> np.ndarray:
    offset, angle = lines.unbind(-1)
    return torch.stack([offset, turn * angle.cos(), turn * angle.sin()], -1).numpy()


def line_pitch(lines: Tensor, turn: float) -> float:
    """Median distance from a line to the nearest other one. Lines that were measured twice count once."""
    points = np.unique(_embed(lines, turn).round(6), axis=0)
    return float(np.median(KDTree(points).query(points, [2])[0]))


def thin_lines(lines: Tensor, spacing: float, turn: float) -> Tensor:
    """Keep lines that are ``spacing`` apart, from the axis outward. The order of ``lines`` does not matter."""
    points = _embed(lines, turn)
    offset, cos, sin = points.round(6).T
    tree, covered, kept = KDTree(points), np.zeros(len(points), bool), []
    for index in np.lexsort([sin, cos, offset, np.abs(offset)]).tolist():
        if not covered[index]:
            kept.append(index)
            covered[tree.query_ball_point(points[index], spacing)] = True
    return lines[kept]
