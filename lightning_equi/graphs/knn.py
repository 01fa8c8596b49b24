"""Neighbour search from group elements to lines, and to other group elements.

Each target's window falls to zero at its first excluded neighbour. A tie at that distance has no weight, so the
result does not depend on how ties are broken, and changes continuously with the points.
"""

import math

import torch
from scipy.spatial import KDTree
from torch import Tensor

from lightning_equi.graphs.graph import KnnGraph
from lightning_equi.groups import Group, inverse, pull_lines

_PAIRS_AT_ONCE = 1 << 20


def _window(offsets: Tensor, k: int, width: float) -> tuple[Tensor, Tensor]:
    """``(1 − d²/ρ²) exp(−d²/width²)``, and the offsets over the typical ρ, from ``(targets, k + 1, D)`` sorted ones."""
    squared = offsets.square().sum(-1)
    edge = squared[:, -1:] if offsets.shape[1] > k else 2 * squared[:, -1:]  # no source is excluded
    edge, squared = edge + 1e-6, squared[:, :k] + 1e-6  # all neighbours may coincide with the target
    return (1 - squared / edge).clamp_min(0) * (-squared / width**2).exp(), offsets[:, :k] / edge.mean().sqrt()


def _rank_lines(offset: Tensor, normals: Tensor, frames: Tensor, count: int, turn: float) -> tuple[Tensor, Tensor]:
    """Squared distances and indices of each frame's nearest lines, by comparing all, a few frames at a time."""
    ranked = []
    for chunk in frames.split(max(1, _PAIRS_AT_ONCE // len(offset))):
        across = torch.addmm(offset, chunk[:, :2, 2], normals, alpha=-1).square_()
        ranked.append(across.addmm_(chunk[:, :2, 0], normals, alpha=-2 * turn**2).topk(count, largest=False))
    return torch.cat([part.values for part in ranked]) + 2 * turn**2, torch.cat([part.indices for part in ranked])


def _nearest_lines(lines: Tensor, frames: Tensor, count: int, turn: float) -> Tensor:
    """The distance depends on the frame, so no tree applies. But it is at least the difference in direction."""
    offset, angle = lines.unbind(-1)
    normals = torch.stack([angle.cos(), angle.sin()])
    if turn == 0 or len(lines) * len(frames) <= 8 * _PAIRS_AT_ONCE:
        return _rank_lines(offset, normals, frames, count, turn)[1]
    nearest = torch.empty(len(frames), count, dtype=torch.long)
    for part in torch.atan2(frames[:, 1, 0], frames[:, 0, 0]).argsort().split(64):
        directions, reach = frames[part, :2, 0], 0.04
        middle = directions[len(part) // 2]
        beyond = (2 - 2 * middle @ normals).clamp_min(0).sqrt() - (directions - middle).norm(dim=1).max()
        while True:
            near = (beyond <= reach).nonzero()[:, 0]
            if len(near) >= count:
                squared, index = _rank_lines(offset[near], normals[:, near], frames[part], count, turn)
                if len(near) == len(lines) or squared.max() <= (turn * reach) ** 2:
                    break
            reach *= 2
        nearest[part] = near[index]
    return nearest


def line_graph(
    lines: Tensor, frames: Tensor, k: int, turn: float, harmonics: int = 0, width: float = math.inf
) -> KnnGraph:
    """Join each frame ``g`` to the ``k`` lines with the least ``r'² + λ²(2 − 2 cos φ')``, where ``(r', φ') = g⁻¹·v``.

    Args:
        lines: Sources, ``(M, 2)`` float64.
        frames: Targets, rigid maps ``(N, 3, 3)``.
        k: Neighbours of a target, or all lines if there are fewer.
        turn: λ. With 0 a frame hears the lines that pass near it at any angle.
        harmonics: The kernel also reads ``cos mφ'`` and ``sin mφ'`` for m up to this.
        width: Of a Gaussian that narrows the window.
    """
    k = min(k, len(lines))
    nearest = _nearest_lines(lines, frames, min(k + 1, len(lines)), turn)
    offset, angle = pull_lines(frames[:, None], lines[nearest])[0].unbind(-1)
    window, offsets = _window(torch.stack([offset, turn * (angle.cos() - 1), turn * angle.sin()], -1), k, width)
    phases = angle[:, :k, None] * torch.arange(1, harmonics + 1)
    attributes = torch.cat([offsets if turn else offsets[..., :1], phases.cos() / 2, phases.sin() / 2], -1)
    return KnnGraph.from_table(nearest[:, :k], len(lines), attributes, window)


def group_graph(
    group: Group, sources: Tensor, targets: Tensor, k: int, turn: float, width: float = math.inf
) -> KnnGraph:
    """Join each target ``g`` to its ``k`` nearest sources ``h``. The kernel reads ``g⁻¹h``.

    Args:
        group: Defines the distance.
        sources: ``(M, 3, 3)`` float64.
        targets: ``(N, 3, 3)`` float64.
        k: Neighbours of a target, or all sources if there are fewer.
        turn: The shift that counts as much as a small turn of one radian.
        width: Of a Gaussian that narrows the window.
    """
    k = min(k, len(sources))
    ranks = list(range(1, min(k + 1, len(sources)) + 1))
    nearest = torch.from_numpy(KDTree(group.embed(sources, turn)).query(group.embed(targets, turn), ranks)[1])
    relative = group.embed(inverse(targets)[:, None] @ sources[nearest], turn)
    window, offsets = _window(relative - group.embed(torch.eye(3, dtype=sources.dtype), turn), k, width)
    return KnnGraph.from_table(nearest[:, :k], len(sources), offsets, window)
