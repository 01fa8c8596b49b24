"""What every scanner has, and the scanner that is just a list of lines."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor

from lightning_equi.errors import InputError, check_count
from lightning_equi.geometry.grid import Grid
from lightning_equi.limits import MAX_RAYS
from lightning_equi.records import Recorded


def finite_array(name: str, values: object) -> Tensor:
    """A float64 copy of a list, array or tensor of finite numbers."""
    try:
        array = torch.from_numpy(np.array(values.tolist() if isinstance(values, Tensor) else values, dtype=np.float64))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers only: {error}") from error
    if not array.isfinite().all():
        raise InputError(f"{name} holds NaN or infinite values. Remove or correct them.")
    return array


class Geometry(Recorded, ABC):
    """A set of measured lines. The line ``(r, φ)`` is ``{u : u·(cos φ, sin φ) = r}``."""

    grid: Grid
    #: (views, detectors)
    sinogram_shape: tuple[int, int]

    def __init__(self, sinogram_shape: tuple[int, int], grid: Grid) -> None:
        if not isinstance(grid, Grid):
            raise InputError(f"grid must be a Grid(shape, extent), not {grid!r}.")
        check_count("The number of rays", sinogram_shape[0] * sinogram_shape[1], most=MAX_RAYS)
        self.sinogram_shape, self.grid = sinogram_shape, grid

    @abstractmethod
    def rays(self) -> Tensor:
        """Offset and normal angle of every ray in flattened sinogram order, ``(M, 2)`` float64."""

    def field_radius(self) -> float:
        """Radius of the disc about the axis that both the rays and the image reach."""
        reach = float(self.rays()[:, 0].abs().max())
        return min(reach, self.grid.radius) if reach > 0 else self.grid.radius

    def same_rays(self, other: "Geometry") -> bool:
        """Whether both scanners write the same sinogram, up to float32 rounding."""
        if self.sinogram_shape != other.sinogram_shape:
            return False
        offset, angle = (self.rays() - other.rays()).unbind(-1)
        return bool(offset.abs().max() <= 1e-5 * self.field_radius() and (angle / 2).sin().abs().max() <= 1e-5)

    def check_shape(self, shape: tuple[int, ...], source: str = "input") -> None:
        """Refuse sinograms whose last two axes are not this scanner's (views, detectors)."""
        views, cells = self.sinogram_shape
        if tuple(shape[-2:]) == (views, cells):
            return
        remedy = "Correct the geometry, or use scans from this scanner."
        if tuple(shape[-2:]) == (cells, views):
            remedy = "If the axes are (scan, detector, view), transpose the last two."
        raise InputError(
            f"{source}: sinograms are {tuple(shape)}, but this scanner has {views} views of {cells} cells. {remedy}"
        )

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Geometry)
            and type(self) is type(other)
            and self.grid == other.grid
            and self.same_rays(other)
        )

    def __hash__(self) -> int:
        return hash((self.sinogram_shape, self.grid))


class RaySet(Geometry):
    """Any lines. Their sinogram has one view, with one cell for each line.

    Args:
        rays: Offset and normal angle in radians, ``(M, 2)``.
        grid: The image.
    """

    def __init__(self, rays: list[tuple[float, float]] | Tensor | np.ndarray, grid: Grid) -> None:
        self._rays = finite_array("rays", rays)
        if self._rays.ndim != 2 or self._rays.shape[1] != 2:
            raise InputError(f"rays must be (M, 2), an offset and an angle for each, not {tuple(self._rays.shape)}.")
        super().__init__((1, len(self._rays)), grid)
        if self._rays[:, 0].abs().min() >= grid.radius:
            raise InputError(f"No ray crosses {grid}. Give the offsets and the extent in the same length unit.")

    def rays(self) -> Tensor:
        """The lines as given."""
        return self._rays.clone()

    def __repr__(self) -> str:
        return f"RaySet({len(self._rays)} rays, grid={self.grid})"
