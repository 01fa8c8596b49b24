"""The ASTRA Toolbox's 2D projectors."""

import functools
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from lightning_equi.backends.base import Backend
from lightning_equi.errors import BackendError
from lightning_equi.geometry import Beam, FanBeam, Geometry

#: ASTRA's CUDA back-projection is a kernel of its own, not the transpose of the projection.
CUDA_ADJOINT_TOLERANCE = 5e-2


def import_astra(*, cuda: bool) -> Any:
    """The ``astra`` module. Without a GPU its CUDA code returns garbage or kills the process, so that is refused."""
    try:
        import astra
    except ImportError as error:
        raise BackendError(
            'ASTRA is not installed. Run: pip install "astra-toolbox>=2.5" (x86 Linux or Windows), or use TorchBackend.'
        ) from error
    if cuda and not (torch.cuda.is_available() and astra.use_cuda()):
        raise BackendError(
            "This backend needs a CUDA GPU, and none is usable here. TorchBackend and AstraBackend run on the CPU."
        )
    return astra


def view_vectors(geometry: Geometry) -> Tensor:
    """ASTRA's ``(views, 6)`` vectors."""
    return geometry.vectors() if isinstance(geometry, Beam) else _ray_vectors(geometry)


def _ray_vectors(geometry: Geometry) -> Tensor:
    """Each ray as a parallel view of one cell."""
    offset, angle = geometry.rays().unbind(-1)
    normal = torch.stack([angle.cos(), angle.sin()], -1)
    return torch.cat([normal[:, 1:], -normal[:, :1], offset[:, None] * normal, geometry.grid.pixel_size * normal], -1)


def own_gpu(device: torch.device) -> torch.device:
    """The tensors' GPU, or for CPU tensors this process's current one, which Lightning sets for each rank."""
    return device if device.type == "cuda" else torch.device("cuda", torch.cuda.current_device())


def each_slice(run: Callable[..., object], data: Tensor, shape: tuple[int, ...], device: torch.device) -> Tensor:
    """Call ``run(slice, out=...)`` on contiguous float32 slices on ``device``, as ASTRA requires."""
    source = data.to(device, torch.float32).contiguous()
    out = source.new_full((len(source), *shape), torch.nan)  # ASTRA reports no CUDA failure, but this shows it
    if source.is_cuda:  # ASTRA does not know torch's streams
        torch.cuda.synchronize(device)
    for item, target in zip(source, out, strict=True):
        run(item, out=target)
    if source.is_cuda:
        torch.cuda.synchronize(device)
    return out.to(data)


class AstraBackend(Backend):
    """Computes in float32, with the projector ``linear`` on the CPU and ``cuda`` on a GPU.

    Args:
        cuda: Use the GPU even for CPU tensors (true), or never (false). By default the tensors' device decides.
    """

    def __init__(self, cuda: bool | None = None) -> None:
        self.cuda = cuda

    def check(self) -> None:
        """ASTRA must be installed."""
        import_astra(cuda=bool(self.cuda))

    def _on_gpu(self, device: torch.device) -> bool:
        return device.type == "cuda" if self.cuda is None else self.cuda

    def adjoint_tolerance(self, device: torch.device) -> float:
        """Only the CPU pairs are exact."""
        return CUDA_ADJOINT_TOLERANCE if self._on_gpu(device) else super().adjoint_tolerance(device)

    def projector(self, geometry: Geometry, device: torch.device) -> "AstraProjector":
        """Prepare for tensors on ``device``."""
        return AstraProjector(geometry, own_gpu(device) if self._on_gpu(device) else torch.device("cpu"))


class AstraProjector:
    """Owns one ASTRA projector, and frees it when dropped."""

    def __init__(self, geometry: Geometry, device: torch.device) -> None:
        self.astra = astra = import_astra(cuda=device.type == "cuda")
        self.geometry, self.device = geometry, device
        grid, vectors, is_fan = geometry.grid, view_vectors(geometry), isinstance(geometry, FanBeam)
        if is_fan and device.type == "cpu":  # the CPU's fan projector does not interpolate, and is 3.5% off on tubes
            vectors, is_fan = _ray_vectors(geometry), False
        self.data_shape = (len(vectors), geometry.sinogram_shape[0] * geometry.sinogram_shape[1] // len(vectors))
        volume = astra.create_vol_geom(
            *grid.shape, -grid.extent / 2, grid.extent / 2, -grid.height / 2, grid.height / 2
        )
        views = astra.create_proj_geom("fanflat_vec" if is_fan else "parallel_vec", self.data_shape[1], vectors.numpy())
        if device.type == "cuda":
            self.id = astra.create_projector("cuda", views, volume, options={"GPUindex": device.index})
        else:
            self.id = astra.create_projector("linear", views, volume)
        weakref.finalize(self, astra.projector.delete, self.id)

    def project(self, images: Tensor) -> Tensor:
        """Line integrals."""
        run = functools.partial(self.astra.projector.direct_FP, self.id)
        return each_slice(run, images, self.data_shape, self.device).view(-1, *self.geometry.sinogram_shape)

    def backproject(self, sinograms: Tensor) -> Tensor:
        """ASTRA's back-projection."""
        run = functools.partial(self.astra.projector.direct_BP, self.id)
        return each_slice(run, sinograms.reshape(-1, *self.data_shape), self.geometry.grid.shape, self.device)
