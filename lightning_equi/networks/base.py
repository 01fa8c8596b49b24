"""What a task needs from a network."""

from torch import nn

from lightning_equi.errors import InputError, check_count
from lightning_equi.geometry import Geometry
from lightning_equi.groups import Group
from lightning_equi.records import Recorded


class Network(nn.Module, Recorded):
    """Maps sinograms ``(B, 1, views, detectors)`` to ``(B, out_channels)``. Checkpoints rebuild any subclass.

    Args:
        geometry: The scanner.
        out_channels: Classes, or values to predict.
    """

    #: The motions of the object that should not change the output. If it has turns, tasks augment by default.
    group: Group | None = None
    #: Whether tasks may subtract the mean from the input. Otherwise they only scale it.
    centres_input = True

    def __init__(self, geometry: Geometry, out_channels: int) -> None:
        super().__init__()
        if not isinstance(geometry, Geometry):
            raise InputError(
                f"geometry must be a ParallelBeam, FanBeam or RaySet, not {type(geometry).__name__}. "
                "For an operator, pass operator.geometry."
            )
        self.geometry, self.out_channels = geometry, check_count("out_channels", out_channels)

    def hidden_matrices(self) -> list[nn.Parameter]:
        """The weights that Muon trains, as ``(out, ...)`` or, with three axes, ``(..., out)``. Adam trains the rest."""
        return []
