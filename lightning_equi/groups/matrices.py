"""Group elements are ``(..., 3, 3)`` matrices ``[[A, s], [0, 1]]``, which map ``u`` to ``Au + s``."""

import math

import torch
from torch import Tensor


def affine(shift: Tensor, linear: Tensor) -> Tensor:
    """Join shifts ``(..., 2)`` and linear maps ``(..., 2, 2)``."""
    g = linear.new_zeros(*torch.broadcast_shapes(shift.shape[:-1], linear.shape[:-2]), 3, 3)
    g[..., :2, :2], g[..., :2, 2], g[..., 2, 2] = linear, shift, 1
    return g


def rigid(shift: Tensor, angle: Tensor) -> Tensor:
    """Turn counter-clockwise by ``angle``, ``(...)``, then shift by ``(..., 2)``."""
    cos, sin = angle.cos(), angle.sin()
    return affine(shift, torch.stack([cos, -sin, sin, cos], -1).unflatten(-1, (2, 2)))


def turns(n: int, arc: float = math.tau) -> Tensor:
    """``n`` turns about the origin in even steps over ``[0, arc)``, ``(n, 3, 3)`` float64."""
    return rigid(torch.zeros(2), torch.arange(n, dtype=torch.float64) * arc / n)


def determinant(g: Tensor) -> Tensor:
    """``det A``, ``(...)``."""
    return g[..., 0, 0] * g[..., 1, 1] - g[..., 0, 1] * g[..., 1, 0]


def inverse(g: Tensor) -> Tensor:
    """``(s, A) -> (−A⁻¹s, A⁻¹)``."""
    a, b, c, d = g[..., :2, :2].flatten(-2).unbind(-1)
    linear = (torch.stack([d, -b, -c, a], -1) / determinant(g)[..., None]).unflatten(-1, (2, 2))
    return affine(-(linear * g[..., None, :2, 2]).sum(-1), linear)
