"""The X-ray transform."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from lightning_equi.backends import Backend, Projector, TorchBackend
from lightning_equi.errors import InputError
from lightning_equi.geometry import Geometry
from lightning_equi.limits import check_memory
from lightning_equi.operators.linear import apply_linear, as_float
from lightning_equi.records import Recorded

T = TypeVar("T")


class RayTransform(nn.Module, Recorded):
    """Line integrals of an image, in its value times the geometry's length unit. Differentiable to any order.

    Args:
        geometry: The scanner.
        backend: Who computes the projections. The default is ``TorchBackend()``.
    """

    unrecorded = ("backend",)  # so that a checkpoint opens on a machine without it

    def __init__(self, geometry: Geometry, backend: Backend | None = None) -> None:
        super().__init__()
        if not isinstance(geometry, Geometry):
            raise InputError(f"geometry must be a ParallelBeam, FanBeam or RaySet, not {type(geometry).__name__}.")
        if not isinstance(backend, Backend | None):
            raise InputError(f"backend must be an object such as TorchBackend() or AstraBackend(), not {backend!r}.")
        self._geometry, self._backend = geometry, backend or TorchBackend()
        self._backend.check()
        self._cache: dict[Hashable, Any] = {}

    @property
    def geometry(self) -> Geometry:
        """The scanner. For another one, make another operator."""
        return self._geometry

    @property
    def backend(self) -> Backend:
        """Who computes the projections."""
        return self._backend

    def forward(self, images: Tensor) -> Tensor:
        """``(..., rows, columns)`` to ``(..., views, detectors)``."""
        images, shape = as_float(images), self.geometry.grid.shape
        if images.shape[-2:] != shape:
            raise InputError(
                f"Images are {tuple(images.shape)}, but the grid has {shape[0]} rows of {shape[1]} pixels. "
                "The last two axes must be (row, column); correct them or the grid's shape."
            )
        projector = self._projector(images)
        return apply_linear(images, projector.project, projector.backproject, self.geometry.sinogram_shape)

    def adjoint(self, sinograms: Tensor) -> Tensor:
        """Back-projection, ``(..., views, detectors)`` to ``(..., rows, columns)``."""
        sinograms = as_float(sinograms)
        self.geometry.check_shape(sinograms.shape)
        projector = self._projector(sinograms)
        return apply_linear(sinograms, projector.backproject, projector.project, self.geometry.grid.shape)

    def check_fits(self, data: Tensor) -> None:
        """Refuse a batch of images or sinograms whose working copies exceed the machine's memory."""
        (rows, columns), (views, cells) = self.geometry.grid.shape, self.geometry.sinogram_shape
        n = data.shape[:-2].numel()
        if data.is_cpu:
            size = (4 * n * data.element_size() + 64) * (rows * columns + views * cells)
            what = f"A batch of {n:,} images of {rows} × {columns} with {views * cells:,} rays"
            check_memory(what, size, "Use fewer slices at a time, a coarser grid or binned cells.")

    def cached(self, key: Hashable, build: Callable[[], T]) -> T:
        """Keep something that depends only on this operator. It is not pickled or copied."""
        if key not in self._cache:
            with torch.inference_mode(False), torch.no_grad():  # training may reuse what validation built
                self._cache[key] = build()
        return self._cache[key]

    def _projector(self, data: Tensor) -> Projector:
        self.check_fits(data)
        return self.cached(data.device, lambda: self.backend.projector(self.geometry, data.device))

    def __getstate__(self) -> dict[str, Any]:
        """An ASTRA id would mean another projector, or none, in another process."""
        return {**super().__getstate__(), "_cache": {}}

    def extra_repr(self) -> str:
        """The geometry and backend."""
        return f"{self.geometry}, backend={self.backend}"
