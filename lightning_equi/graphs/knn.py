"""Neighbour search from group elements to lines, and to other group elements.

Each target's window falls to zero at its first excluded neighbour. A tie at that distance has no weight, so the
result does not depend on how ties are broken, and changes continuously with the points.
"""

import torch
from scipy.spatial import KDTree
from torch import Tensor

from lightning_equi.graphs.graph import KnnGraph
from lightning_equi.groups import Group, inverse, pull_lines

_PAIRS_AT_ONCE = 1 << 20


def _window(offsets: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Window ``1 − d²/ρ²`` and offsets in units of the typical ρ, from ``(targets, k + 1, D)`` sorted offsets."""
    squared = offsets.square().sum(-1)
    edge = squared[:, -1:] if offsets.shape[1] > k else 2 * squared[:, -1:]  # no source is excluded
    edge = edge.clamp_min(1e-12)
    return (1 - squared[:, :k] / edge).clamp_min(0), offsets[:, :k] / edge.mean().sqrt()


def _nearest_lines(lines: Tensor, frames: Tensor, count: int, turn: float) -> Tensor:
    """The distance depends on the frame, so no tree applies. Rows are ranked a few at a time."""
    offset, angle = lines.unbind(-1)
    normals = torch.stack([angle.cos(), angle.sin()])
    nearest = []
    for chunk in frames.split(max(1, _PAIRS_AT_ONCE // len(lines))):
        across = torch.addmm(offset, chunk[:, :2, 2], normals, alpha=-1).square_()
        nearest.append(across.addmm_(chunk[:, :2, 0], normals, alpha=-2 * turn**2).topk(count, largest=False).indices)
    return torch.cat(nearest)


def line_graph(lines: Tensor, frames: Tensor, k: int, turn: float, harmonics: int = 0) -> KnnGraph:
    """Join each frame ``g`` to the ``k`` lines with the least ``r'² + λ²(2 − 2 cos φ')``, where ``(r', φ') = g⁻¹·v``.

    Args:
        lines: Sources, ``(M, 2)`` float64.
        frames: Targets, rigid maps ``(N, 3, 3)``.
        k: Neighbours of a target, or all lines if there are fewer.
        turn: λ. With 0 a frame hears the lines that pass near it at any angle.
        harmonics: The kernel also reads ``cos mφ'`` and ``sin mφ'`` for m up to this.
    """
    k = min(k, len(lines))
    nearest = _nearest_lines(lines, frames, min(k + 1, len(lines)), turn)
    offset, angle = pull_lines(frames[:, None], lines[nearest])[0].unbind(-1)
    window, offsets = _window(torch.stack([offset, turn * (angle.cos() - 1), turn * angle.sin()], -1), k)
    phases = angle[:, :k, None] * torch.arange(1, harmonics + 1)
    attributes = torch.cat([offsets, phases.cos() / 2, phases.sin() / 2], -1)
    return KnnGraph.from_table(nearest[:, :k], len(lines), attributes, window)


def group_graph(group: Group, sources: Tensor, targets: Tensor, k: int, turn: float) -> KnnGraph:
    """Join each target ``g`` to its ``k`` nearest sources ``h``. The kernel reads ``g⁻¹h``.

    Args:
        group: Defines the distance.
        sources: ``(M, 3, 3)`` float64.
        targets: ``(N, 3, 3)`` float64.
        k: Neighbours of a target, or all sources if there are fewer.
        turn: The shift that counts as much as a small turn of one radian.
    """
    k = min(k, len(sources))
    ranks = list(range(1, min(k + 1, len(sources)) + 1))
    nearest = torch.from_numpy(KDTree(group.embed(sources, turn)).query(group.embed(targets, turn), ranks)[1])
    relative = inverse(targets)[:, None] @ sources[nearest]
    window, offsets = _window(group.embed(relative, turn) - group.embed(torch.eye(3, dtype=sources.dtype), turn), k)
    return KnnGraph.from_table(nearest[:, :k], len(sources), offsets, window)
