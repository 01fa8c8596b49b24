"""Files as real scanners wrote them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import torch
from helpers import ROOT, blocks, relative, rows
from torchmetrics.functional.classification import binary_matthews_corrcoef

import lightning_equi as le

DISCS = [*(f"0{level}{letter}" for level in range(1, 8) for letter in "ab"), "solid_disc", "ta", "tb", "tc"]


def reconstruct(scan):
    return le.fbp(le.RayTransform(scan.geometry), scan.sinogram)


def otsu(image):
    values = image.flatten().double().sort().values
    below, total = torch.arange(1, len(values)), values.cumsum(0)
    gap = total[:-1] / below - (total[-1] - total[:-1]) / (len(values) - below)
    return values[(below * (len(values) - below) * gap**2).argmax()]


@pytest.mark.parametrize("disc", DISCS)
def test_helsinki_scans_match_their_segmentations(shared, disc):
    image = reconstruct(le.read_scan(shared / f"htc2022/htc2022_{disc}_full.mat"))[0, 0]
    [file] = shared.glob(f"htc2022/htc2022_{disc}_*seg.mat")
    [truth] = (value for name, value in scipy.io.loadmat(file).items() if not name.startswith("__"))
    score = binary_matthews_corrcoef(image > otsu(image), torch.from_numpy(truth.astype(int)))
    print(f"Matthews correlation {score:.4f}")
    assert score >= 0.97


def test_the_tooths_axis_is_found(shared):
    assert le.read_scan(shared / "files/tooth/tooth.h5").axis == pytest.approx(295.5, abs=1)


def test_the_tiff_stack_needs_its_angles_trimmed(shared):
    folder = shared / "files/tiff_stack"
    with pytest.raises(le.InputError, match=r"91 views, but .*angles.txt has 111 angles"):
        le.read_scan(folder)
    scan = le.read_scan(folder, angles_deg=np.loadtxt(folder / "angles.txt")[10:101])
    assert scan.axis == pytest.approx(85.75, abs=1)
    assert scan.sinogram.isfinite().all()


def test_the_dendrite_reconstructs_once_its_units_are_given(shared):
    file = shared / "files/dendrite/RealDataDend.mat"
    with pytest.raises(le.InputError, match="angle_unit"):
        le.read_scan(file)
    scan = le.read_scan(file, angle_unit="rad", scale=1e-3, bin=4)
    assert scan.sinogram.shape == (1, 1, 360, 315)
    operator = le.RayTransform(scan.geometry)
    assert relative(operator(le.sirt(operator, scan.sinogram, 30)), scan.sinogram) < 0.05
    assert reconstruct(scan)[..., 100:215, 100:215].mean() > 0


def test_linked_nexus_frames_are_read(shared):
    scan = le.read_scan(shared / "files/nexus_linked/k11-18014.nxs", angle_unit="deg")
    assert scan.sinogram.shape[-1] == 26
    assert scan.sinogram.isfinite().all()


def test_missing_frames_are_named(shared):
    with pytest.raises(le.InputError, match=r"frames are in .*\.h\w+, which is missing"):
        le.read_scan(shared / "files/nxtomo_frames_missing/24888.nxs")


def test_cuts_of_a_dense_scan_are_the_published_sparse_ones(shared, tmp_path):
    (tmp_path / "labels.csv").write_text("file,label\nhtc2022_01a_full.mat,a\n")
    grid, lengths = le.Grid(128, 75.94), {"source_distance": 410.66, "detector_distance": 143.08}
    beam = le.FanBeam(angles_deg=[0, 120, 240], n_detectors=140, detector_spacing=0.8, grid=grid, **lengths)
    data = le.DenseScansDataModule(le.RayTransform(beam), "labels.csv", folder=shared / "htc2022", val_fraction=0)
    cuts, parts = data.samples("train").sinograms.flatten(1), np.load(shared / "parts/train.npz")
    theirs = torch.from_numpy(parts["sinograms"][parts["targets"] == 0]).flatten(1).float()
    assert len(cuts) == 720
    assert torch.cdist(theirs.double(), cuts.double()).min(1).values.max() < 1e-3 * theirs[0].norm()


def test_the_how_to_takes_real_files_to_a_table(shared, cli):
    page = (ROOT / "docs/own-scans.md").read_text(encoding="utf-8")
    Path("scans").mkdir()
    for number in "123":
        shutil.copy(shared / f"htc2022/htc2022_0{number}a_full.mat", "scans")
    Path("labels.csv").write_text(blocks(page, "csv")[0])
    Path("scanner.yaml").write_text(blocks(page, "yaml")[0])
    for command in "".join(blocks(page, "bash")).splitlines():
        status, output = cli(*command.split()[1:], *["--trainer.max_epochs=4"] * (" fit " in command))
        assert status == 0, output
    assert [row["class"] for row in rows("out.csv")] == ["disc 1", "disc 2", "disc 3"]
