"""The conformance suite that every backend must pass."""

import pickle
import pkgutil
from collections.abc import Callable

import torch
from torch import Tensor

from lightning_equi.backends import Backend
from lightning_equi.geometry import Beam, FanBeam, Geometry, Grid, ParallelBeam, RaySet
from lightning_equi.operators import RayTransform, sirt

_GRID = Grid((96, 128), 2.56)
_CENTRE, _RADIUS = (0.45, 0.25), 0.3


def _beams(angles: list[float], grid: Grid = _GRID, cells: int = 150) -> list[Beam]:
    pitch = 3.0 / cells
    return [
        ParallelBeam(angles_deg=angles, n_detectors=cells, detector_spacing=pitch, detector_offset=0.07, grid=grid),
        FanBeam(
            angles_deg=angles,
            n_detectors=cells,
            detector_spacing=1.5 * pitch,
            detector_offset=-0.11,
            source_distance=4,
            detector_distance=2,
            grid=grid,
        ),
    ]


def _geometries() -> list[Geometry]:
    beams = _beams([0, 30, 90, 200])
    return [*beams, RaySet(beams[1].rays().flip(0)[::3], _GRID)]


def _disc(grid: Grid) -> Tensor:
    distance = (grid.centres() - torch.tensor(_CENTRE)).norm(dim=-1)
    return (0.5 + (_RADIUS - distance) / grid.pixel_size).clamp(0, 1).float()


def _require(error: Tensor, most: float, what: str, geometry: Geometry) -> None:
    if not error <= most:
        raise AssertionError(f"{what} is off by {float(error):.3g}, relatively; the limit is {most:g}. {geometry}")


def _relative(got: Tensor, wanted: Tensor) -> Tensor:
    return (got.cpu() - wanted.cpu()).norm() / wanted.norm().cpu()


def chords(backend: Backend, device: torch.device) -> None:
    """An off-centre disc projects to its exact chords, which fixes the sense of rotation, the flips and the unit."""
    for geometry in _geometries():
        offset, angle = geometry.rays().unbind(-1)
        across = offset - _CENTRE[0] * angle.cos() - _CENTRE[1] * angle.sin()
        exact = 2 * (_RADIUS**2 - across.square()).clamp_min(0).sqrt()
        got = RayTransform(geometry, backend)(_disc(_GRID).to(device)).flatten()
        _require(_relative(got, exact), 0.03, "The projection of a disc", geometry)


def adjoint(backend: Backend, device: torch.device) -> None:
    """``⟨Ax, y⟩ = ⟨x, Aᵀy⟩``, to the backend's stated tolerance."""
    generator = torch.Generator().manual_seed(0)
    for geometry in _geometries():
        operator, x = RayTransform(geometry, backend), _disc(_GRID).to(device)
        y = operator(x) * torch.rand(geometry.sinogram_shape, generator=generator).to(device)
        left, right = (operator(x) * y).sum(), (x * operator.adjoint(y)).sum()
        _require(_relative(right, left), backend.adjoint_tolerance(device), "The adjoint", geometry)


def batches(backend: Backend, device: torch.device) -> None:
    """Strided batches give what single images give, in their own precision and on their own device."""
    generator = torch.Generator().manual_seed(0)
    for geometry in _geometries():
        operator = RayTransform(geometry, backend)
        for apply, shape in ((operator, _GRID.shape), (operator.adjoint, geometry.sinogram_shape)):
            batch = torch.rand(*shape[::-1], 2, 3, generator=generator, dtype=torch.float64).permute(3, 2, 1, 0)
            batch = batch.to(device)
            kept, together = batch.clone(), apply(batch)
            if (together.dtype, together.device) != (batch.dtype, batch.device) or not torch.equal(batch, kept):
                raise AssertionError("The result must have the input's dtype and device, and leave it unchanged.")
            _require(_relative(together[2, 1], apply(batch[2, 1].float().contiguous())), 1e-4, "A batch", geometry)


def copies(backend: Backend, device: torch.device) -> None:
    """A pickled operator, as a loader's worker gets it, outlives the original."""
    geometry, x = _geometries()[1], _disc(_GRID).to(device)
    operator = RayTransform(geometry, backend)
    wanted, pickled = operator(x), pickle.dumps(operator)
    del operator
    _require(_relative(pickle.loads(pickled)(x), wanted), 1e-6, "A pickled copy", geometry)


def reconstruction(backend: Backend, device: torch.device) -> None:
    """SIRT recovers the attenuation of a disc."""
    grid = Grid(48, 2.0)
    inside = (grid.centres() - torch.tensor(_CENTRE)).norm(dim=-1) < 0.7 * _RADIUS
    for geometry in _beams(list(range(0, 360, 8)), grid, cells=72):
        operator = RayTransform(geometry, backend)
        image = sirt(operator, operator(_disc(grid).to(device)), n_iter=60).cpu()
        _require((image[inside].mean() - 1).abs(), 0.03, "SIRT's value inside a disc", geometry)


#: Each takes a backend and a device.
BACKEND_CHECKS: list[Callable[[Backend, torch.device], None]] = [chords, adjoint, batches, copies, reconstruction]


def check_backend(backend: Backend | str, device: torch.device | str = "cpu") -> None:
    """Run every check on parallel, fan and arbitrary rays.

    Args:
        backend: A backend, or the path of its class, such as ``"my_package.MyBackend"``.
        device: Where the tensors are.
    """
    instance = pkgutil.resolve_name(backend)() if isinstance(backend, str) else backend
    for check in BACKEND_CHECKS:
        check(instance, torch.empty(0, device=device).device)
