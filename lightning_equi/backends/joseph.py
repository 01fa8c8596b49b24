"""The default backend: Joseph's method in torch."""

import torch
from torch import Tensor

from lightning_equi.backends.base import Backend
from lightning_equi.backends.row_sum import MATRIX_ENTRIES, RowSum
from lightning_equi.errors import check_count
from lightning_equi.geometry import Geometry


class TorchBackend(Backend):
    """Runs on CPU and CUDA, in float32 and float64, with an exact adjoint.

    Args:
        matrix_entries: The projector is cached as a sparse matrix up to about this many entries, at 16 bytes each
            in float32. Larger ones are computed as they are applied.
    """

    def __init__(self, matrix_entries: int = MATRIX_ENTRIES) -> None:
        self.matrix_entries = check_count("matrix_entries", matrix_entries, least=0)

    def projector(self, geometry: Geometry, device: torch.device) -> "JosephProjector":
        """Prepare for tensors on ``device``."""
        return JosephProjector(geometry, device, self.matrix_entries)


class JosephProjector:
    """A steep ray takes one interpolated sample from each row of the image, and a shallow ray one from each column."""

    def __init__(self, geometry: Geometry, device: torch.device, matrix_entries: int) -> None:
        self.shape = geometry.sinogram_shape
        (n_rows, n_columns), pixel = geometry.grid.shape, geometry.grid.pixel_size
        offset, angle = geometry.rays().unbind(-1)
        # In pixel indices the ray is column · cos − row · sin = level.
        cos, sin = angle.cos(), angle.sin()
        level = offset / pixel + cos * (n_columns - 1) / 2 - sin * (n_rows - 1) / 2
        is_steep = cos.abs() >= sin.abs()

        def sampler(chosen: Tensor, lead: Tensor, other: Tensor, steps: int, width: int) -> RowSum:
            start_and_slope = torch.stack([level, other], -1)[chosen] / lead[chosen, None]
            maps = torch.tensor([[1.0, 0, 0], [0, 0, 1]], dtype=torch.float64).repeat(steps, 1, 1)
            maps[:, 0, 1] = torch.arange(steps)
            return RowSum(start_and_slope, maps, width, device, matrix_entries * int(chosen.sum()) // len(chosen))

        self.steep = sampler(is_steep, cos, sin, n_rows, n_columns)
        self.shallow = sampler(~is_steep, -sin, -cos, n_columns, n_rows)
        self.order = (~is_steep).int().argsort(stable=True).to(device)
        self.unorder = self.order.argsort()
        self.step_length = (pixel / torch.maximum(cos.abs(), sin.abs())).to(device)

    def project(self, images: Tensor) -> Tensor:
        """Line integrals."""
        sums = torch.cat([self.steep(images), self.shallow(images.mT)], 1).index_select(1, self.unorder)
        return sums.mul_(self.step_length.to(sums.dtype)).unflatten(1, self.shape)

    def backproject(self, sinograms: Tensor) -> Tensor:
        """The exact transpose."""
        sums = (sinograms.flatten(1) * self.step_length.to(sinograms.dtype)).index_select(1, self.order)
        steep, shallow = sums.tensor_split([len(self.steep.points)], 1)
        return self.steep.transpose(steep) + self.shallow.transpose(shallow).mT
