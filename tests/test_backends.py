import gc
import pickle

import numpy as np
import pytest
import torch
from helpers import disc_image, fan, python, relative

import lightning_equi as le
from lightning_equi.backends.row_sum import RowSum
from lightning_equi.backends.tomosipo import tomosipo_geometry
from lightning_equi.testing import BACKEND_CHECKS, check_backend


@pytest.mark.parametrize("check", BACKEND_CHECKS)
def test_backend_conforms(backend, device, check):
    check(backend, device)


class Mirrored(le.TorchBackend):
    """A user's backend that gets the rows the wrong way up."""

    def projector(self, geometry, device):
        projector = super().projector(geometry, device)
        project = projector.project
        projector.project = lambda images: project(images.flip(1))
        return projector


def test_the_suite_takes_a_class_path_and_catches_a_flip():
    check_backend("lightning_equi.TorchBackend")
    with pytest.raises(AssertionError, match="projection of a disc"):
        check_backend(f"{__name__}.Mirrored")


@pytest.mark.parametrize("entries", [0, 10**6])
def test_adjoint_is_exact_and_differentiable_twice(entries, device):
    geometry = fan([0, 20, 45, 100, 260], cells=12, grid=le.Grid(16, 4.0))
    operator = le.RayTransform(geometry, le.TorchBackend(entries))
    x, y = (torch.randn(1, 1, *shape).to(device, torch.float64).requires_grad_() for shape in ((16, 16), (5, 12)))
    assert (operator(x) * y).sum().item() == pytest.approx((x * operator.adjoint(y)).sum().item(), rel=1e-10)
    for apply, value in ((operator, x), (operator.adjoint, y)):
        assert torch.autograd.gradcheck(apply, value, fast_mode=True, nondet_tol=1e-12)
        assert torch.autograd.gradgradcheck(lambda v, f=apply: f(v) ** 2, value, fast_mode=True, nondet_tol=1e-10)


def test_gradient_of_a_sum_is_the_back_projection(backend, device):
    operator, x = le.RayTransform(fan(), backend), torch.rand(2, 1, 33, 33, device=device, requires_grad=True)
    operator(x).sum().backward()
    torch.testing.assert_close(x.grad, operator.adjoint(torch.ones(2, 1, 2, 40, device=device)))


@pytest.mark.parametrize("seed", range(5))
def test_torch_equals_astras_linear_projector_on_random_rays(seed):
    pytest.importorskip("astra")
    rng = np.random.default_rng(seed)
    grid = le.Grid(tuple(rng.integers(5, 40, 2).tolist()), rng.uniform(0.1, 50))
    rays = le.RaySet(rng.uniform([-grid.radius, -7], [grid.radius, 7], (300, 2)), grid)
    x = torch.rand(grid.shape)
    assert relative(le.RayTransform(rays)(x), le.RayTransform(rays, le.AstraBackend())(x)) < 1e-4


def test_the_unstored_gpu_code_agrees_with_the_matrix_on_the_cpu():
    maps = torch.tensor([[3.0, 1, 4], [0.1, 0, 1]]).double() + 0.1 * torch.randn(6, 2, 3)
    row_sum = RowSum(torch.randn(50, 2).double(), maps, 9, torch.device("cpu"))
    rows, sums = torch.randn(3, 6, 9), torch.randn(3, 50)
    torch.testing.assert_close(row_sum._gather(rows), row_sum(rows))
    torch.testing.assert_close(row_sum._scatter(sums), row_sum.transpose(sums))


@pytest.mark.parametrize("size", [32, 128])
def test_extent_is_the_width_of_the_whole_image(backend, size):
    beam = le.ParallelBeam(angles_deg=[0, 30], n_detectors=3, detector_spacing=0.1, grid=le.Grid(size, 2.0))
    central = le.RayTransform(beam, backend)(disc_image(beam.grid, (0, 0), 0.5))[:, 1]
    assert central.tolist() == pytest.approx([1, 1], abs=0.01)


def test_wrong_shapes_name_the_remedy():
    operator = le.RayTransform(fan())
    with pytest.raises(le.InputError, match="transpose the last two"):
        operator.adjoint(torch.zeros(5, 1, 40, 2))
    with pytest.raises(le.InputError, match="33 rows of 33"):
        operator(torch.zeros(5, 1, 32, 32))
    with pytest.raises(le.InputError, match=r"needs about [\d,.]+ GB"):
        operator(torch.zeros(33, 33).expand(10**9, 1, 33, 33))
    assert operator(torch.zeros(0, 1, 33, 33)).shape == (0, 1, 2, 40)


def test_dropped_operators_leave_no_astra_object():
    astra = pytest.importorskip("astra")
    ids = []
    for _ in range(200):
        operator = le.RayTransform(fan(), le.AstraBackend())
        operator(torch.ones(33, 33))
        ids.append(operator._cache[torch.device("cpu")].id)
    assert astra.projector.volume_geometry(ids[-1])
    assert not pickle.loads(pickle.dumps(operator))._cache
    del operator
    gc.collect()
    for number in ids:
        with pytest.raises(Exception, match="not found"):
            astra.projector.volume_geometry(number)


def test_cuda_backends_refuse_without_a_gpu_and_the_process_lives():
    pytest.importorskip("astra")
    script = """
import lightning_equi as le
beam = le.ParallelBeam(angles_deg=[0], n_detectors=4, detector_spacing=1, grid=le.Grid(4, 4))
for backend in (le.TomosipoBackend(), le.AstraBackend(cuda=True)):
    try:
        le.RayTransform(beam, backend)
    except le.BackendError as error:
        print(error)
"""
    assert python("-c", script).count("TorchBackend") == 2


def test_a_missing_backend_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(__import__("sys").modules, "astra", None)
    with pytest.raises(le.BackendError, match="pip install"):
        le.RayTransform(fan(), le.AstraBackend())


@pytest.mark.parametrize("is_fan", [False, True])
def test_tomosipo_geometry_is_the_librarys_own(is_fan):
    ts = pytest.importorskip("tomosipo", reason="tomosipo installs only from its repository, cicwi/tomosipo")
    grid, angles = le.Grid((24, 32), 4.0), np.radians([0, 30, 200])
    if is_fan:
        beam = fan([0, 30, 200], 10, detector_distance=2.0, grid=grid)
        theirs = ts.cone(angles=angles, shape=(1, 10), size=(1, 5), src_orig_dist=3, src_det_dist=5)
    else:
        beam = le.ParallelBeam(angles_rad=angles, n_detectors=10, detector_spacing=0.5, grid=grid)
        theirs = ts.parallel(angles=angles, shape=(1, 10), size=(1, 5))
    volume, ours = tomosipo_geometry(beam)
    assert volume == ts.volume(shape=(1, 24, 32), size=(0.125, 3, 4))
    for name in ("src_pos" if is_fan else "ray_dir", "det_pos", "det_u"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs.to_vec(), name), atol=1e-12)
    scaled, depth = (beam.projection() @ torch.tensor([0.4, -0.7, 1], dtype=torch.float64)).T
    np.testing.assert_allclose(ours.project_point((0, -0.7, 0.4))[:, 1] * 0.5, scaled / depth, atol=1e-12)
