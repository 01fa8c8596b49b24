import math

import numpy as np
import pytest
import torch
from helpers import fan

import lightning_equi as le

GRID = le.Grid(16, 2.0)
BEAM = {"n_detectors": 5, "detector_spacing": 0.3, "grid": GRID}


def test_degrees_and_radians_give_one_geometry():
    degrees = le.ParallelBeam(angles_deg=[0, 85], **BEAM)
    assert degrees == le.ParallelBeam(angles_rad=np.radians([0, 85]), **BEAM)
    assert degrees != le.ParallelBeam(angles_rad=[0, 85], **BEAM)


def test_row_zero_is_on_top():
    assert le.Grid((2, 4), 4.0).centres()[0, 0].tolist() == [-1.5, 0.5]


def test_fan_rays_pass_through_the_source_and_their_cell():
    theta = math.radians(30)
    offset, angle = fan([30], cells=5, detector_distance=2.0, detector_offset=0.4).rays().numpy().T
    normal = np.stack([np.cos(angle), np.sin(angle)], -1)
    along, back = np.array([math.cos(theta), math.sin(theta)]), np.array([math.sin(theta), -math.cos(theta)])
    cells = (np.arange(-2, 3) + 0.4)[:, None] * along - 2 * back
    np.testing.assert_allclose(normal @ (3 * back), offset, atol=1e-12)
    np.testing.assert_allclose((normal * cells).sum(1), offset, atol=1e-12)


@pytest.mark.parametrize("is_fan", [False, True])
def test_vectors_are_astras(is_fan):
    astra = pytest.importorskip("astra")
    angles = np.radians([0, 30, 200])
    beam = fan([0, 30, 200], 5, detector_distance=2.0) if is_fan else le.ParallelBeam(angles_rad=angles, **BEAM)
    theirs = ("fanflat", 1.0, 5, angles, 3, 2) if is_fan else ("parallel", 0.3, 5, angles)
    np.testing.assert_allclose(beam.vectors(), astra.geom_2vec(astra.create_proj_geom(*theirs))["Vectors"], atol=1e-12)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: le.ParallelBeam(**BEAM), "exactly one of"),
        (lambda: le.ParallelBeam(angles_deg=[0], angles_rad=[0], **BEAM), "exactly one of"),
        (lambda: le.ParallelBeam(angles_deg=[], **BEAM), "one angle for each view"),
        (lambda: le.ParallelBeam(angles_deg=180, **BEAM), "one angle for each view"),
        (lambda: le.ParallelBeam(angles_deg=[0, math.nan], **BEAM), "NaN"),
        (lambda: le.ParallelBeam(angles_deg=[0], detector_offset=50, **BEAM), "No ray crosses"),
        (lambda: fan(source_distance=0.5), "inside the image"),
        (lambda: fan(detector_distance=-1), "detector_distance"),
        (lambda: le.Grid(0, 1), "at least 1"),
        (lambda: le.Grid(16, -1), "above 0"),
        (lambda: le.Grid(10**6, 1), "above the limit"),
        (lambda: fan(range(720), 10**9), "above the limit"),
        (lambda: le.RaySet(torch.zeros(2, 5), GRID), r"\(M, 2\)"),
    ],
)
def test_impossible_geometry_is_refused(make, message):
    with pytest.raises(le.InputError, match=message):
        make()
