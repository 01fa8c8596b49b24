"""Where the features live: even point sets on the group, and even subsets of the measured lines."""

import math

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from torch import Tensor

from lightning_equi.groups import Group, both_orientations, turns

_SAME = 1e-4  # lines this near, in radians and radii of the field of view, are one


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


def even_points(group: Group, n: int, radius: float, fold: int = 1) -> Tensor:
    """``n`` elements, rounded up to a multiple of ``fold``, that a turn of ``2π / fold`` maps onto each other."""
    cube = even_cube(math.ceil(n / fold), group.dimension)
    cube[:, 1] /= fold
    return (turns(fold)[:, None] @ group.from_cube(cube, radius)).flatten(0, 1)


def _embed(lines: Tensor, turn: float) -> np.ndarray:
    offset, angle = lines.unbind(-1)
    return torch.stack([offset, turn * angle.cos(), turn * angle.sin()], -1).numpy()


def line_pitch(lines: Tensor, turn: float) -> float:
    """Median distance from a line to the nearest other one. Lines that were measured twice count once."""
    points = np.unique(_embed(lines, turn).round(6), axis=0)
    return float(np.median(KDTree(points).query(points[:: 1 + len(points) // 4096], [2])[0]))


def _turned(lines: Tensor, n: int) -> np.ndarray:
    return _embed(lines + lines.new_tensor([0, math.tau / n]), 1)


def turn_order(lines: Tensor, most: int | None = None) -> int:
    """The greatest n, up to ``most``, for which a turn of ``2π / n`` maps the outermost lines onto each other."""
    outermost = lines[lines[:, 0].abs() >= lines[:, 0].abs().max() - 1e-5]  # a turn keeps offsets
    tree = KDTree(_embed(outermost, 1))
    for n in range(min(most or len(outermost), len(outermost), 20_000), 1, -1):
        if all(tree.query(_turned(part, n))[0].max() < _SAME for part in (outermost[:1], outermost)):
            return n
    return 1


def turn_orbits(rays: Tensor) -> Tensor:
    """Number the rays from 0, with one number for those that a turn of the whole scanner maps onto each other."""
    lines = both_orientations(rays)
    if (n := turn_order(lines)) == 1:
        return torch.arange(len(rays))
    distance, image = KDTree(_embed(lines, 1)).query(_turned(lines, n), distance_upper_bound=_SAME)
    pairs = np.stack([np.arange(len(lines)), image])[:, distance < _SAME] % len(rays)
    labels = connected_components(coo_array((np.ones(pairs.shape[1]), pairs), (len(rays),) * 2), directed=False)[1]
    first = np.unique(labels, return_index=True)[1]
    return torch.from_numpy(first.argsort().argsort()[labels])  # in the order of the rays, as checkpoints rely on it


def thin_lines(lines: Tensor, spacing: float, turn: float, fold: int = 1) -> Tensor:
    """Keep lines that are ``spacing`` apart, from the axis outward, each with its turns by multiples of ``2π / fold``.

    The order of ``lines`` does not matter.
    """
    points, steps = _embed(lines, turn), torch.arange(fold)[:, None] * lines.new_tensor([0, math.tau / fold])
    offset, cos, sin = points.round(6).T
    tree, covered, kept = KDTree(points), np.zeros(len(points), bool), []
    for index in np.lexsort([sin, cos, offset, np.abs(offset)]).tolist():
        if not covered[index]:
            kept.append(lines[index] + steps)
            covered[np.concatenate(tree.query_ball_point(_embed(kept[-1], turn), spacing)).astype(int)] = True
    return torch.cat(kept)
