"""Measurement noise."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from lightning_equi.errors import check_number
from lightning_equi.records import Recorded


class Noise(Recorded, ABC):
    """Turns exact line integrals into measured ones."""

    @abstractmethod
    def __call__(self, sinograms: Tensor, generator: torch.Generator | None = None) -> Tensor:
        """Draw a noisy copy, of the same shape."""


class GaussianNoise(Noise):
    """``y + σε``.

    Args:
        sigma: Standard deviation, in the unit of the line integrals.
    """

    def __init__(self, sigma: float) -> None:
        self.sigma = check_number("sigma", sigma, least=0)

    def __call__(self, sinograms: Tensor, generator: torch.Generator | None = None) -> Tensor:
        """Draw a noisy copy."""
        return sinograms + torch.empty_like(sinograms).normal_(std=self.sigma, generator=generator)


class PoissonNoise(Noise):
    """Photon counting: ``−log(N / I₀)`` with ``N ~ Poisson(I₀ e⁻ʸ)``. A count of zero is read as one half.

    Args:
        photons: ``I₀``, the mean count of a cell with nothing in the beam.
    """

    def __init__(self, photons: float) -> None:
        self.photons = check_number("photons", photons, above=0)

    def __call__(self, sinograms: Tensor, generator: torch.Generator | None = None) -> Tensor:
        """Draw a noisy copy."""
        counts = torch.poisson(self.photons * (-sinograms.double()).exp(), generator)
        return -(counts.clamp_min(0.5) / self.photons).log().to(sinograms.dtype)
