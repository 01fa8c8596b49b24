"""Every place at which a network holds features."""

from dataclasses import dataclass, replace
from typing import Self

from torch import Tensor

from lightning_equi.groups import Action, Group, inverse, push_lines


@dataclass(frozen=True)
class Sites:
    """Sensors, lines and group elements, in float64, from the input to the coarsest level.

    Attributes:
        action: What the sensors are.
        sensors: Where the input is, ``(M, D)``.
        frames: For each level of lines, a rigid frame on each line, ``(n, 3, 3)``.
        points: For each level on the group, its elements, ``(n, 3, 3)``.
        spins: Maps that move all ``points`` together, ``(n, 3, 3)``. They change no graph but the lifting one.
        sensor_masses: The measure that each sensor stands for, ``(M,)``.
        masses: The Haar measure that each of the ``points`` stands for.
    """

    action: Action
    sensors: Tensor
    frames: list[Tensor]
    points: list[Tensor]
    spins: Tensor
    sensor_masses: Tensor
    masses: list[Tensor]

    @classmethod
    def sampled(
        cls, group: Group, action: Action, sensors: Tensor, frames: list[Tensor], points: list[Tensor], spins: Tensor
    ) -> Self:
        """Sites with equal sensors, and with points that come from ``group.from_cube``."""
        return cls(action, sensors, frames, points, spins, sensors.new_ones(len(sensors)), [*map(group.haar, points)])

    def levels(self) -> list[Tensor]:
        """The sensors, then the lines of each level."""
        return [self.sensors, *(push_lines(level, level.new_zeros(2)) for level in self.frames)]

    def moved(self, g: Tensor) -> Self:
        """All sites after ``g``, ``(3, 3)``, has moved the plane."""
        frames, points = ([g @ level for level in levels] for levels in (self.frames, self.points))
        sensors, jacobian, _ = self.action.pull(inverse(g), self.sensors)
        spins, masses = g @ self.spins @ inverse(g), self.sensor_masses * jacobian
        return replace(self, sensors=sensors, frames=frames, points=points, spins=spins, sensor_masses=masses)
