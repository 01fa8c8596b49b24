"""What a network needs to know about its group."""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor

from lightning_equi.records import Recorded


class Group(Recorded, ABC):
    """A group of affine maps of the plane, whose elements are ``(..., 3, 3)`` matrices."""

    #: Number of parameters of an element.
    dimension: int
    #: Whether every element keeps lengths.
    is_rigid = False
    #: Whether it holds every turn about the origin. Networks then turn their points, and tasks turn the scans.
    has_turns = False

    @abstractmethod
    def from_cube(self, cube: Tensor, radius: float) -> Tensor:
        """Map ``(n, dimension)`` points of the unit cube to elements that shift by at most ``radius``.

        The second coordinate must be the bearing of the shift, in whole turns.
        """

    def haar(self, g: Tensor) -> Tensor:
        """Density of the left Haar measure, ``(...)``, against the even distribution that :meth:`from_cube` gives."""
        return g.new_ones(g.shape[:-2])

    def embed(self, g: Tensor, turn: float) -> Tensor:
        """``(s, λA / √2)``, ``(..., D)``. The distance from ``g`` to ``h`` is that from the identity to ``g⁻¹h`` here.

        Args:
            g: Elements.
            turn: λ, the shift that counts as much as a small turn of one radian.
        """
        return torch.cat([g[..., :2, 2], turn / math.sqrt(2) * g[..., :2, :2].flatten(-2)], -1)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"
