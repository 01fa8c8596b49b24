"""How affine maps act on measurements: the generalised domain transform ``(P_g y)(v) = p(g, v) · y(g⁻¹·v)``."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor

from lightning_equi.groups.lines import pull_lines
from lightning_equi.groups.matrices import determinant, inverse


class Pulled(NamedTuple):
    """Sites as seen from a group element.

    Attributes:
        sites: ``g⁻¹·v``, ``(..., D)``.
        jacobian: Of ``v → g⁻¹·v``, ``(...)``.
        multiplier: ``p(g, v)``, ``(...)``.
    """

    sites: Tensor
    jacobian: Tensor
    multiplier: Tensor


class Action(ABC):
    """The sites at which something is measured, and what happens to them and their values when the object moves."""

    @abstractmethod
    def pull(self, g: Tensor, sites: Tensor) -> Pulled:
        """The ``(..., D)`` sites as seen from ``g``, ``(..., 3, 3)``. Leading axes broadcast."""

    def offsets(self, sites: Tensor) -> Tensor:
        """Coordinates of pulled sites that are zero at the kernel's centre. Their norm ranks the neighbours."""
        return sites


class OnPlane(Action):
    """Images, as values at points ``(x, y)``."""

    def pull(self, g: Tensor, sites: Tensor) -> Pulled:
        """``A⁻¹(u − s)``, with the Jacobian ``1 / det A``. Values do not change."""
        back = inverse(g)
        points = (back[..., :2, :2] * sites[..., None, :]).sum(-1) + back[..., :2, 2]
        jacobian = determinant(back).expand(points.shape[:-1])
        return Pulled(points, jacobian, torch.ones_like(jacobian))


class OnLines(Action):
    """Sinograms, as values on lines ``(r, φ)``.

    Args:
        turn: λ, the offset that counts as much as a small turn of one radian. With 0, direction does not count.
    """

    def __init__(self, turn: float = 1.0) -> None:
        self.turn = turn

    def pull(self, g: Tensor, sites: Tensor) -> Pulled:
        """The Jacobian is ``det A / α³`` and the multiplier ``det A / α``, with ``α = |Aᵀn|``."""
        lines, stretch = pull_lines(g, sites)
        multiplier = determinant(g) / stretch
        return Pulled(lines, multiplier / stretch.square(), multiplier)

    def offsets(self, sites: Tensor) -> Tensor:
        """``(r, λ(cos φ − 1), λ sin φ)``."""
        offset, angle = sites.unbind(-1)
        return torch.stack([offset, self.turn * (angle.cos() - 1), self.turn * angle.sin()], -1)
