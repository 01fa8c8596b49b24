"""One scanner's sinogram out of another's, with weights that come from the two geometries alone."""

import math

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor, nn

from lightning_equi.errors import InputError
from lightning_equi.geometry import Geometry
from lightning_equi.records import Recorded

# Lengths are in units of the radius of the field of view.
_OBJECT_SIZE = 0.6
_DETAIL_SIZES = (0.8, 0.4, 0.2, 0.1, 0.05, 0.025, 0.0125)
_NOISE = 0.01  # share of a ray's variance
_PAIRS, _PAIRS_AT_ONCE = 1 << 23, 1 << 20


def line_covariance(first: Tensor, second: Tensor, detail: float, size: float) -> Tensor:
    """Of the integrals on lines ``(..., 2)`` of a field with covariance ``exp(−|u − u'|²/2ℓ² − (|u|² + |u'|²)/2R²)``.

    With ``b = 1/ℓ²``, ``a = b + 1/R²``, ``c = cos(φ − φ')`` and ``Δ = a² − b²c²``, the double integral is
    ``2π/√Δ · exp(−(a² − b²)(a(r² + r'²) − 2bc r r') / 2Δ)``.
    """
    b = detail**-2
    a, bc = b + size**-2, b * (first[..., 1] - second[..., 1]).cos()
    r, s, determinant = first[..., 0], second[..., 0], a * a - bc * bc
    exponent = (a * a - b * b) * (a * (r * r + s * s) - 2 * bc * r * s) / determinant
    return math.tau * determinant.rsqrt() * (-exponent / 2).exp()


def _covariance(first: Tensor, second: Tensor) -> Tensor:
    return torch.stack([line_covariance(first, second, detail, _OBJECT_SIZE) for detail in _DETAIL_SIZES]).sum(0)


def _embed(lines: Tensor) -> Tensor:
    """Coordinates in which both orientations of a line are one point."""
    offset, angle = lines.unbind(-1)
    foot, direction = torch.polar(offset, angle), torch.polar(torch.full_like(angle, 0.25), 2 * angle)
    return torch.cat([torch.view_as_real(foot), torch.view_as_real(direction)], -1)


def _weights(wanted: Tensor, given: Tensor) -> Tensor:
    """The best linear estimate of each of ``(n, 2)`` lines from its own ``(n, k, 2)`` neighbours."""
    among = _covariance(given[:, :, None], given[:, None])
    among.diagonal(dim1=1, dim2=2).mul_(1 + _NOISE).add_(1e-12)
    return torch.linalg.solve(among, _covariance(wanted[:, None], given))


class Rebin(nn.Module, Recorded):
    """Estimates each ray of ``target`` from the nearest rays of ``source``. A ray that both have is copied.

    The weights are optimal for a random object with detail at all scales (kriging). Composed with a network's first
    layer, they are a quadrature rule for that layer's integral on the new rays.

    Args:
        source: The scanner whose sinograms come in.
        target: The scanner whose sinograms go out, in the same length unit.
        missing: True for each ray of ``source`` that is to be ignored, ``(views, detectors)``.
    """

    index: Tensor
    weights: Tensor

    def __init__(self, source: Geometry, target: Geometry, missing: Tensor | np.ndarray | None = None) -> None:
        super().__init__()
        if not isinstance(source, Geometry):
            raise InputError(f"The new scanner must be a ParallelBeam, FanBeam or RaySet, not {type(source).__name__}.")
        self.source = source
        self.missing = (
            torch.zeros(source.sinogram_shape, dtype=torch.bool) if missing is None else torch.as_tensor(missing).cpu()
        )
        if self.missing.dtype != torch.bool or self.missing.shape != source.sinogram_shape:
            raise InputError(
                f"`missing` is {self.missing.dtype} of shape {tuple(self.missing.shape)}, but must be true or false "
                f"for each ray, {source.sinogram_shape}."
            )
        if not 1 / 4 < (ratio := source.field_radius() / target.field_radius()) < 4:
            raise InputError(
                f"The new scanner's field of view is {ratio:.3g} times the model's. Give both in the same length unit."
            )
        self.shape, scale = target.sinogram_shape, torch.tensor([target.field_radius(), 1], dtype=torch.float64)
        given, wanted = source.rays() / scale, target.rays() / scale
        present = (~self.missing).flatten().nonzero()[:, 0]
        if not len(present):
            raise InputError("Every ray is marked as missing. Set `missing` true only for the rays to ignore.")
        tree = KDTree(_embed(given[present]))
        is_new = torch.from_numpy(tree.query(_embed(wanted))[0] > 1e-5)
        k = min(len(present), max(16, min(128, math.isqrt(_PAIRS // max(1, int(is_new.sum()))))))
        index = present[tree.query(_embed(wanted), list(range(1, k + 1)))[1]]
        weights = torch.eye(1, k, dtype=torch.float64).repeat(len(wanted), 1)
        for part in is_new.nonzero()[:, 0].split(_PAIRS_AT_ONCE // k**2):
            weights[part] = _weights(wanted[part], given[index[part]])
        self.register_buffer("index", index, persistent=False)
        self.register_buffer("weights", weights.float(), persistent=False)

    def forward(self, sinograms: Tensor) -> Tensor:
        """``(..., views, detectors)`` of the source to those of the target."""
        rays = sinograms.reshape(-1, self.missing.numel()).T.contiguous()
        if not rays.numel():
            return sinograms.new_zeros(*sinograms.shape[:-2], *self.shape)
        sums = nn.functional.embedding_bag(self.index, rays, per_sample_weights=self.weights.to(rays), mode="sum")
        return sums.T.reshape(*sinograms.shape[:-2], *self.shape)
