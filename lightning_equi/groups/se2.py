"""Rigid motions of the plane."""

import math

import torch
from torch import Tensor

from lightning_equi.groups.base import Group
from lightning_equi.groups.matrices import rigid


class SE2(Group):
    """Turns and shifts, with the distance ``d² = |s − s'|² + λ²(2 − 2 cos(γ − γ'))``."""

    dimension = 3
    is_rigid = has_turns = True

    def from_cube(self, cube: Tensor, radius: float) -> Tensor:
        """Uniform under the Haar measure ``ds dγ``."""
        area, bearing, angle = cube.unbind(-1)
        shift = torch.view_as_real(torch.polar(radius * area.sqrt(), math.tau * bearing))
        return rigid(shift, math.tau * angle)

    def embed(self, g: Tensor, turn: float) -> Tensor:
        """``(s₁, s₂, λ cos γ, λ sin γ)``: the same distance in fewer coordinates."""
        return torch.cat([g[..., :2, 2], turn * g[..., :2, 0]], -1)
