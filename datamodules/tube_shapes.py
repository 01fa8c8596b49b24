"""Tubes whose walls are two concentric ellipses.

A tube is 8 numbers: the inner ellipse's semi-axes and tilt, the outer one's, and their centre.
"""

import math

import numpy as np
import torch
from torch import Tensor

from lightning_equi.geometry import Grid


def _ellipses(tubes: Tensor) -> tuple[Tensor, Tensor]:
    return tubes[:, :3], tubes[:, 3:6]


def _support_squared(ellipse: Tensor, angle: Tensor) -> Tensor:
    """``a² cos²(φ − ψ) + b² sin²(φ − ψ)``, ``(N, angles)``."""
    a, b, tilt = ellipse[..., None].unbind(1)
    return torch.lerp(b.square(), a.square(), (angle - tilt).cos().square())


def _radius(ellipse: Tensor, angle: Tensor) -> Tensor:
    return ellipse[:, :2].prod(1, keepdim=True) * _support_squared(ellipse, angle + math.pi / 2).rsqrt()


def turn(tubes: Tensor, g: Tensor) -> Tensor:
    """The tubes after a turn about the origin, ``(3, 3)``."""
    shapes = tubes[:, :6] + torch.atan2(g[1, 0], g[0, 0]) * tubes.new_tensor([0, 0, 1, 0, 0, 1])
    return torch.cat([shapes, tubes[:, 6:] @ g[:2, :2].T], 1)


def chords(tubes: Tensor, rays: Tensor) -> Tensor:
    """Exact length of wall on each ray, ``(N, M)``."""
    offset, angle = rays.unbind(-1)
    across = (offset - tubes[:, 6:] @ torch.stack([angle.cos(), angle.sin()])).square()

    def chord(ellipse: Tensor) -> Tensor:
        width = _support_squared(ellipse, angle)
        return 2 * ellipse[:, :2].prod(1, keepdim=True) * (width - across).clamp_min(0).sqrt() / width

    inner, outer = _ellipses(tubes)
    return chord(outer) - chord(inner)


def thickness(tubes: Tensor) -> Tensor:
    """Least and greatest wall thickness along rays from the centre, ``(N, 2)``."""
    angle = torch.arange(720, dtype=tubes.dtype) * math.pi / 720
    inner, outer = _ellipses(tubes)
    return torch.stack((_radius(outer, angle) - _radius(inner, angle)).aminmax(dim=1), -1)


def rasterise(tubes: Tensor, grid: Grid) -> Tensor:
    """The share of each pixel that is wall, ``(N, 1, rows, columns)``, from the distance to each edge."""
    x, y = (grid.centres().to(tubes) - tubes[:, None, None, 6:]).unbind(-1)

    def filled(ellipse: Tensor) -> Tensor:
        a, b, tilt = ellipse[..., None, None].unbind(1)
        u, v = (x * tilt.cos() + y * tilt.sin()) / a, (y * tilt.cos() - x * tilt.sin()) / b
        level = torch.hypot(u, v).clamp_min(1e-6)
        distance = (level - 1) * level / torch.hypot(u / a, v / b).clamp_min(1e-12)
        return (0.5 - distance / grid.pixel_size).clamp(0, 1)

    inner, outer = _ellipses(tubes)
    return (filled(outer) - filled(inner))[:, None]


def _draw(rng: np.random.Generator) -> list[float]:
    a, b, wall_a, wall_b, tilt, twist = rng.uniform([0.5, 0.5, 0.15, 0.15, 0, -9], [1.5, 1.5, 0.4, 0.4, 180, 9])
    return [a, b, math.radians(tilt), a + wall_a, b + wall_b, math.radians(tilt + twist), *rng.normal(0, 0.3, 2)]


def draw_tubes(seeds: list[int]) -> tuple[Tensor, Tensor]:
    """One random tube for each seed, ``(N, 8)``, and its thicknesses. The rare tube whose walls cross is redrawn."""
    streams = [np.random.default_rng(seed) for seed in seeds]
    tubes = torch.tensor([_draw(rng) for rng in streams], dtype=torch.float32).reshape(-1, 8)
    while len(crossed := ((walls := thickness(tubes))[:, 0] <= 0).nonzero().flatten()):
        tubes[crossed] = torch.tensor([_draw(streams[index]) for index in crossed], dtype=torch.float32)
    return tubes, walls
