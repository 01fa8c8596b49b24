"""tomosipo's 3D CUDA projector, on a volume one voxel thick."""

import weakref
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lightning_equi.backends.astra import CUDA_ADJOINT_TOLERANCE, each_slice, import_astra, own_gpu, view_vectors
from lightning_equi.backends.base import Backend
from lightning_equi.errors import BackendError
from lightning_equi.geometry import FanBeam, Geometry


def import_tomosipo() -> Any:
    """The ``tomosipo`` module, able to take torch tensors."""
    try:
        import tomosipo
        import tomosipo.torch_support
    except ImportError as error:
        raise BackendError(
            "tomosipo is not installed. Run: pip install git+https://github.com/cicwi/tomosipo.git, or use "
            "TorchBackend."
        ) from error
    return tomosipo


def tomosipo_geometry(geometry: Geometry) -> tuple[Any, Any]:
    """The volume and projection geometry in tomosipo's (z, y, x) axes."""
    ts, grid, vectors = import_tomosipo(), geometry.grid, view_vectors(geometry).numpy()
    first, centre, step = (np.pad(part[:, ::-1], ((0, 0), (1, 0))) for part in np.split(vectors, 3, axis=1))
    is_fan = isinstance(geometry, FanBeam)
    # The cell is as tall as the voxel's shadow, so that back-projection finds the whole slice on the detector.
    height = grid.pixel_size * (geometry.magnification if isinstance(geometry, FanBeam) else 1)
    detector = {
        "shape": (1, geometry.sinogram_shape[0] * geometry.sinogram_shape[1] // len(vectors)),
        "det_pos": centre,
        "det_v": np.tile([height, 0.0, 0.0], (len(vectors), 1)),
        "det_u": step,
    }
    views = ts.cone_vec(src_pos=first, **detector) if is_fan else ts.parallel_vec(ray_dir=first, **detector)
    return ts.volume(shape=(1, *grid.shape), size=(grid.pixel_size, grid.height, grid.extent)), views


class TomosipoBackend(Backend):
    """Needs a CUDA GPU, and computes there in float32 even for CPU tensors."""

    def check(self) -> None:
        """Both a GPU and tomosipo must be present."""
        import_astra(cuda=True)
        import_tomosipo()

    def adjoint_tolerance(self, device: torch.device) -> float:
        """The pair is not exact."""
        return CUDA_ADJOINT_TOLERANCE

    def projector(self, geometry: Geometry, device: torch.device) -> "TomosipoProjector":
        """Prepare for tensors on ``device``."""
        self.check()
        return TomosipoProjector(geometry, own_gpu(device))


class TomosipoProjector:
    """Owns one tomosipo operator. Its row 0 is the lowest, where ours is the highest."""

    def __init__(self, geometry: Geometry, device: torch.device) -> None:
        self.geometry, self.device = geometry, device
        self.operator = import_tomosipo().operator(*tomosipo_geometry(geometry))
        weakref.finalize(self, import_astra(cuda=False).projector3d.delete, self.operator.astra_projector)

    def project(self, images: Tensor) -> Tensor:
        """Line integrals."""
        sinograms = each_slice(self.operator, images.flip(1)[:, None], self.operator.range_shape, self.device)
        return sinograms.view(-1, *self.geometry.sinogram_shape)

    def backproject(self, sinograms: Tensor) -> Tensor:
        """The library's own back-projection."""
        data = sinograms.reshape(-1, *self.operator.range_shape)
        return each_slice(self.operator.T, data, self.operator.domain_shape, self.device)[:, 0].flip(1)
