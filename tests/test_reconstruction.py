import numpy as np
import pytest
import torch
from helpers import disc_chords, disc_image, fan, relative

import lightning_equi as le


def parallel(angles, extent=2.0, offset=0.0):
    grid, pitch = le.Grid(64, extent), extent / 64
    return le.ParallelBeam(
        angles_deg=list(angles), n_detectors=96, detector_spacing=pitch, detector_offset=offset * pitch, grid=grid
    )


def interior(image, grid, centre, radius):
    return image.cpu()[(grid.centres() - torch.tensor(centre)).norm(dim=-1) < 0.75 * radius]


@pytest.mark.parametrize("extent", [1, 40])
def test_fbp_recovers_attenuation_for_any_field_of_view(backend, device, extent):
    operator, radius = le.RayTransform(parallel(range(180), extent), backend), 0.3 * extent
    grid = operator.geometry.grid
    image = le.fbp(operator, operator(disc_image(grid, (0, 0), radius).float().to(device)))
    assert (interior(image, grid, (0, 0), radius) - 1).abs().max() < 0.02


@pytest.mark.parametrize("angles", [range(360), range(361), range(40, 280), range(360, 0, -2)], ids=str)
def test_fan_fbp_is_weighted_for_full_and_short_scans(angles):
    beam = fan(angles, 128, source_distance=2.5, detector_distance=2.5, grid=le.Grid(64, 2.0))
    image = le.fbp(le.RayTransform(beam), disc_chords(beam, (0.4, -0.3), 0.35))
    assert (interior(image, beam.grid, (0.4, -0.3), 0.35) - 1).abs().max() < 0.02


@pytest.mark.parametrize(
    "angles", [range(0, 361, 2), [*np.arange(0, 60, 0.5), *range(60, 180, 3)]], ids=["ends", "uneven"]
)
def test_fbp_weights_each_view_by_its_share_of_the_arc(angles):
    def reconstruct(beam):
        return le.fbp(le.RayTransform(beam), disc_chords(beam, (0.3, 0.1), 0.4), "hann")

    assert relative(reconstruct(parallel(angles)), reconstruct(parallel(range(180)))) < 0.03


@pytest.mark.parametrize("method", [le.fbp, le.sirt])
def test_detector_offset_does_not_move_the_object(method):
    beam = parallel(range(0, 180, 2), offset=2.5)
    assert beam.rays()[:96, 0].mean().item() == pytest.approx(2.5 * beam.detector_spacing)
    blob = (method(le.RayTransform(beam), disc_chords(beam, (0.3, -0.2), 0.15)) - 0.3).clamp_min(0)
    centre = (blob[..., None] * beam.grid.centres()).sum((0, 1)) / blob.sum()
    assert (centre - torch.tensor([0.3, -0.2])).norm() < 0.25 * beam.grid.pixel_size


def test_sirt_equals_astras():
    astra = pytest.importorskip("astra")
    beam = parallel(range(3, 180, 9))
    y = disc_chords(beam, (0.3, 0.1), 0.4).float()
    views = astra.create_proj_geom("parallel", beam.detector_spacing, 96, beam.angles.numpy())
    projector = astra.create_projector("linear", views, astra.create_vol_geom(64, 64, -1, 1, -1, 1))
    theirs = astra.OpTomo(projector).reconstruct("SIRT", y.numpy(), 20)
    assert relative(le.sirt(le.RayTransform(beam), y, 20), torch.from_numpy(theirs)) < 1e-3


@pytest.mark.parametrize("method", [le.fbp, lambda operator, y: le.sirt(operator, y, 3)])
def test_reconstruction_is_batched_and_differentiable(method):
    operator = le.RayTransform(fan([0, 50, 130], 9, grid=le.Grid((6, 8), 3.0)))
    y = torch.randn(2, 3, 3, 9, dtype=torch.float64, requires_grad=True)
    torch.testing.assert_close(method(operator, y)[1, 2], method(operator, y[1, 2]))
    assert torch.autograd.gradcheck(lambda v: method(operator, v), y, fast_mode=True)


def test_noise_has_the_stated_strength():
    y = torch.full((100_000,), 2.0)
    assert (le.GaussianNoise(0.14)(y) - y).std().item() == pytest.approx(0.14, rel=0.02)
    assert le.PoissonNoise(1e4)(y).var().item() == pytest.approx(np.exp(2) / 1e4, rel=0.03)
    assert le.PoissonNoise(1)(y * 20).isfinite().all()
