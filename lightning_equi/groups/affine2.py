"""Affine maps of the plane that keep its orientation."""

import torch
from torch import Tensor

from lightning_equi.errors import InputError, check_number
from lightning_equi.groups.base import Group
from lightning_equi.groups.matrices import affine, determinant
from lightning_equi.groups.se2 import SE2


class Affine2(Group):
    """Aff⁺(2), with ``A = R(γ) · [[a, b], [0, d]]``. Points fill a box, which is no subgroup, so invariance is local.

    Args:
        scale: ``a`` and ``d`` lie within this of 1.
        shear: ``b`` lies within this of 0.
    """

    dimension = 6
    has_turns = True

    def __init__(self, scale: float = 0.25, shear: float = 0.5) -> None:
        self.scale, self.shear = check_number("scale", scale, least=0), check_number("shear", shear, least=0)
        if scale >= 1:
            raise InputError(f"scale must be below 1, so that no length shrinks to zero, not {scale}.")

    def from_cube(self, cube: Tensor, radius: float) -> Tensor:
        """Uniform in ``ds dγ da db dd``."""
        a, b, d = (2 * cube[:, 3:] - 1).unbind(-1)
        triangle = torch.stack([1 + self.scale * a, self.shear * b, torch.zeros_like(a), 1 + self.scale * d], -1)
        return SE2().from_cube(cube[:, :3], radius) @ affine(cube.new_zeros(2), triangle.unflatten(-1, (2, 2)))

    def haar(self, g: Tensor) -> Tensor:
        """``1 / (a² d³) = a / (det A)³``."""
        return g[..., :2, 0].norm(dim=-1) / determinant(g) ** 3
