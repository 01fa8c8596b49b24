"""The first step of the baselines that reconstruct."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lightning_equi.errors import InputError, check_count, check_number
from lightning_equi.geometry import Geometry, Grid
from lightning_equi.operators import RayTransform, sirt

_MATRIX_ENTRIES = 1 << 26


def geometry_of(operator: RayTransform) -> Geometry:
    """The operator's scanner."""
    if not isinstance(operator, RayTransform):
        raise InputError(
            f"operator must be a RayTransform, not {type(operator).__name__}. Pass le.RayTransform(geometry)."
        )
    return operator.geometry


class SirtImages(nn.Module):
    """SIRT, cropped and shrunk. It is linear, so it is run once, for its matrix, unless that is above 2²⁶ entries.

    Args:
        operator: The scanner, and the backend that SIRT runs on.
        n_iter: SIRT's iterations.
        image_size: Larger images are averaged down to this many pixels a side.
        crop: Keep this many radii of the field of view about the axis.
    """

    def __init__(self, operator: RayTransform, n_iter: int, image_size: int, crop: float) -> None:
        super().__init__()
        self.operator, self.n_iter = operator, check_count("n_iter", n_iter)
        grid, self.radius = operator.geometry.grid, operator.geometry.field_radius()
        wanted = 2 * check_number("crop", crop, above=0) * self.radius / grid.pixel_size
        self.margins = [max(0, math.floor((side - max(wanted, 1)) / 2)) for side in grid.shape]
        kept = [side - 2 * margin for side, margin in zip(grid.shape, self.margins, strict=True)]
        shrink = min(1, check_count("image_size", image_size) / max(kept))
        rows, columns = (max(1, round(side * shrink)) for side in kept)
        self.shape = rows, columns
        steps = [side * grid.pixel_size / n for side, n in zip(kept, self.shape, strict=True)]
        #: The (x, y) of each pixel of the result.
        self.centres = Grid((rows, columns), columns).centres() * torch.tensor(steps[::-1], dtype=torch.float64)

    def _iterate(self, sinograms: Tensor) -> Tensor:
        top, left = self.margins
        images = F.pad(sirt(self.operator, sinograms, self.n_iter), (-left, -left, -top, -top))
        return 2 * self.radius * F.adaptive_avg_pool2d(images, self.shape)  # free of the length unit

    def _matrix(self, like: Tensor) -> Tensor:
        rays = torch.arange(like.shape[-2:].numel(), device=like.device)
        units = ((part[:, None] == rays).to(like).view(-1, 1, *like.shape[-2:]) for part in rays.split(64))
        with torch.autocast(like.device.type, enabled=False):
            return torch.cat([self._iterate(part).flatten(1) for part in units])

    def forward(self, sinograms: Tensor) -> Tensor:
        """``(B, 1, views, detectors)`` to ``(B, 1, rows, columns)``."""
        self.operator.geometry.check_shape(sinograms.shape)
        if sinograms.shape[-2:].numel() * math.prod(self.shape) > _MATRIX_ENTRIES:
            return self._iterate(sinograms)
        key = ("sirt matrix", self.n_iter, self.shape, *self.margins, sinograms.device, sinograms.dtype)
        matrix = self.operator.cached(key, lambda: self._matrix(sinograms))
        return (sinograms.flatten(-2) @ matrix).unflatten(-1, self.shape)
