"""What a backend must provide."""

from abc import ABC, abstractmethod
from typing import Protocol

import torch
from torch import Tensor

from lightning_equi.geometry import Geometry
from lightning_equi.records import Recorded


class Projector(Protocol):
    """One geometry on one device. Tensors come detached, in float32 or float64, with any strides."""

    def project(self, images: Tensor, /) -> Tensor:
        """``(N, rows, columns)`` to line integrals ``(N, views, detectors)``."""

    def backproject(self, sinograms: Tensor, /) -> Tensor:
        """The transpose of :meth:`project`."""


class Backend(Recorded, ABC):
    """A recipe for projectors. It holds only settings, so it can be copied, pickled and written in a config."""

    @abstractmethod
    def projector(self, geometry: Geometry, device: torch.device) -> Projector:
        """Prepare for tensors on ``device``. Called once in each process, on first use."""

    def check(self) -> None:
        """Raise :class:`BackendError` if this machine cannot run the backend."""

    def adjoint_tolerance(self, device: torch.device) -> float:
        """How far ``⟨Ax, y⟩`` and ``⟨x, Aᵀy⟩`` may differ, relatively, in float32."""
        return 1e-4

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"
