"""The action of planar maps on oriented lines ``(r, φ)``."""

import math

import torch
from torch import Tensor

from lightning_equi.groups.matrices import inverse, rigid


def pull_lines(g: Tensor, lines: Tensor) -> tuple[Tensor, Tensor]:
    """``g⁻¹·(r, n) = ((r − s·n) / α, Aᵀn / α)`` with ``α = |Aᵀn|``: the lines as seen from ``g``.

    Args:
        g: Affine maps, ``(..., 3, 3)``.
        lines: Offset and normal angle, ``(..., 2)``. Leading axes broadcast.

    Returns:
        The lines, ``(..., 2)``, and ``α``, ``(...)``.
    """
    offset, angle = lines.unbind(-1)
    qx, qy, reach = (g[..., 0, :] * angle.cos()[..., None] + g[..., 1, :] * angle.sin()[..., None]).unbind(-1)
    stretch = torch.hypot(qx, qy)
    return torch.stack([(offset - reach) / stretch, torch.atan2(qy, qx)], -1), stretch


def push_lines(g: Tensor, lines: Tensor) -> Tensor:
    """``g·(r, φ)``: the lines after ``g`` has moved the plane. Shapes as in :func:`pull_lines`."""
    return pull_lines(inverse(g), lines)[0]


def both_orientations(lines: Tensor) -> Tensor:
    """``(M, 2)`` to ``(2M, 2)``: every ``(r, φ)``, then the same lines as ``(−r, φ + π)``."""
    return torch.cat([lines, torch.stack([-lines[:, 0], lines[:, 1] + math.pi], -1)])


def line_frames(lines: Tensor) -> Tensor:
    """The rigid maps, ``(..., 3, 3)``, that take the line (0, 0) to each line and the origin to its foot point."""
    offset, angle = lines.unbind(-1)
    return rigid(offset[..., None] * torch.stack([angle.cos(), angle.sin()], -1), angle)
