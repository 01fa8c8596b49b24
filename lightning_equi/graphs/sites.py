"""Every place at which a network holds features."""

from dataclasses import dataclass

from torch import Tensor

from lightning_equi.groups import inverse, push_lines


@dataclass(frozen=True)
class Sites:
    """Lines and group elements, in float64, from the sensors to the coarsest level.

    Attributes:
        sensors: The measured lines in both orientations, ``(2M, 2)``.
        frames: For each level of lines, a rigid frame on each line, ``(n, 3, 3)``.
        points: For each level on the group, its elements, ``(n, 3, 3)``.
        spins: Maps that move all ``points`` together, ``(n, 3, 3)``. They change no graph but the lifting one.
    """

    sensors: Tensor
    frames: list[Tensor]
    points: list[Tensor]
    spins: Tensor

    def lines(self) -> list[Tensor]:
        """The sensors, then the lines of each level."""
        return [self.sensors, *(push_lines(level, level.new_zeros(2)) for level in self.frames)]

    def moved(self, g: Tensor) -> "Sites":
        """All sites after ``g``, ``(3, 3)``, has moved the plane."""
        frames, points = ([g @ level for level in levels] for levels in (self.frames, self.points))
        return Sites(push_lines(g, self.sensors), frames, points, g @ self.spins @ inverse(g))
