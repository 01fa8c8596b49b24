"""What a network needs to know about its group."""

from abc import ABC, abstractmethod

from torch import Tensor

from lightning_equi.records import Recorded


class Group(Recorded, ABC):
    """A group of planar maps, whose elements are ``(..., 3, 3)`` matrices."""

    #: Number of parameters of an element.
    dimension: int

    @abstractmethod
    def from_cube(self, cube: Tensor, radius: float) -> Tensor:
        """Map ``(n, dimension)`` points of the unit cube evenly to the elements that shift by at most ``radius``.

        The second coordinate must be the bearing of the shift, in whole turns.
        """

    @abstractmethod
    def embed(self, g: Tensor, turn: float) -> Tensor:
        """Coordinates, ``(..., D)``, whose Euclidean distance is left-invariant.

        Args:
            g: Elements.
            turn: The shift that counts as much as a small turn of one radian.
        """

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"
