from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import column, fan, regression, relative, trainer, tubes
from test_affine import blob_integrals, element
from test_cli import BEST, BRIEF, FEW

import lightning_equi as le
from lightning_equi.operators.rebinning import Rebin, line_covariance

NINE = fan(range(0, 360, 40))
PARALLEL = le.ParallelBeam(angles_deg=range(0, 180, 15), n_detectors=50, detector_spacing=0.05, grid=NINE.grid)


def scan(geometry):
    blobs = element(0.3, -0.2, 0.4, 0.3, 0, 0.15), element(-0.3, 0.1, 0, 0.2, 0, 0.2)
    return sum(blob_integrals(blob, geometry.rays()) for blob in blobs).float().view(1, 1, *geometry.sinogram_shape)


@pytest.fixture
def trained():
    task = regression(NINE)
    trainer(max_epochs=1).fit(task, tubes(NINE))
    return task.eval()


def test_the_covariance_is_the_double_integral():
    along = torch.linspace(-5, 5, 501).double()[:, None]
    for lines in torch.randn(5, 2, 2).double() * torch.tensor([0.4, 3]):
        u, w = (r * torch.stack([a.cos(), a.sin()]) + along * torch.stack([-a.sin(), a.cos()]) for r, a in lines)
        exponent = torch.cdist(u, w) ** 2 / 0.3**2 + (u.square().sum(1)[:, None] + w.square().sum(1)) / 0.6**2
        assert line_covariance(*lines, 0.3, 0.6).item() == pytest.approx((-exponent / 2).exp().sum().item() * 0.02**2)


@pytest.mark.parametrize("source", [fan(range(0, 360, 30)), fan(range(0, 360, 40), 27), PARALLEL])
def test_rebinned_scans_are_near_the_exact_ones(source, device):
    assert relative(Rebin(source, NINE).to(device)(scan(source).to(device)).cpu(), scan(NINE)) < 0.03


def test_shared_rays_are_copied_and_missing_ones_never_read():
    missing, y = torch.rand(9, 40) < 0.2, scan(NINE)
    missing[3] = True
    filled = Rebin(NINE, NINE, missing)(y.masked_fill(missing, torch.nan))
    assert torch.equal(filled[..., ~missing], y[..., ~missing])
    assert relative(filled[..., missing], y[..., missing]) < 0.08


def test_a_moved_model_agrees_with_the_original_and_can_be_saved(trained):
    moved, wanted = trained.for_scanner(PARALLEL), trained(scan(NINE))
    assert (moved(scan(PARALLEL)) - wanted).norm() < 0.05 * (trained(2 * scan(NINE)) - wanted).norm()
    assert trained.geometry is NINE
    assert moved.half_width(0.8) is None
    fitter = trainer(enable_checkpointing=False)
    fitter.validate(moved, tubes(PARALLEL), verbose=False)
    fitter.save_checkpoint("moved.ckpt")
    loaded = le.load("moved.ckpt")
    torch.testing.assert_close(loaded(scan(PARALLEL)), moved(scan(PARALLEL)))
    assert loaded.half_width(0.8).isfinite().all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"geometry": fan(unit=1000)}, "same length unit"),
        ({"geometry": le.RayTransform(NINE)}, "not RayTransform"),
        ({"missing": np.ones((9, 40), bool)}, "Every ray"),
        ({"missing": np.ones((40, 9), bool)}, r"\(9, 40\)"),
    ],
)
def test_bad_scanners_are_refused(change, message):
    with pytest.raises(le.InputError, match=message):
        regression(NINE).for_scanner(**change)


def test_testing_on_another_scanner_must_be_asked_for(cli):
    assert cli("fit", "-c", "tubes", *FEW, *BRIEF)[0] == 0
    options = ["test", "-c", "tubes", *FEW, "--ckpt_path", BEST, "--data.operator.geometry.n_detectors=180"]
    assert "--new_scanner true" in cli(*options)[1]
    assert "test/mse" in cli(*options, "--new_scanner=true")[1]


def test_predict_takes_the_scanner_that_inspect_prints_and_a_mask(cli, trained):
    angles, missing = PARALLEL.angles.rad2deg().numpy(), np.zeros((12, 50), bool)
    np.savez("clean.npz", sinogram=scan(PARALLEL)[0, 0], angles_deg=angles)
    status, printed = cli("inspect", "clean.npz", "--detector_spacing=0.05", "--axis=24.5")
    assert status == 0, printed
    Path("scanner.yaml").write_text(printed)
    missing[4] = True
    np.save("missing.npy", missing)
    np.save("gappy.npy", np.where(missing, np.nan, scan(PARALLEL)[0, 0]))
    options = ["--ckpt_path=checkpoints/best.ckpt", "--input=gappy.npy", "--scanner=scanner.yaml"]
    status, output = cli("predict", *options, "--missing=missing.npy")
    assert status == 0, output
    wanted = trained.for_scanner(PARALLEL, missing)(scan(PARALLEL))[0, 0].item()
    assert column("predictions.csv", "d_min") == pytest.approx([wanted], rel=1e-5)
