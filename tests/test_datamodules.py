import gzip
import hashlib
import http.server
import math
import threading
from functools import partial

import numpy as np
import pytest
import torch
from helpers import TINY, fan, relative, trainer, tubes
from torch.utils.data import DataLoader

import lightning_equi as le
from lightning_equi.datamodules import mnist, tube_shapes
from lightning_equi.datamodules.loading import OrderedBatches, ShuffledBatches
from lightning_equi.datamodules.splitting import hold_out

OPERATOR = le.RayTransform(fan())
DIGIT_SCANNER = le.RayTransform(fan([0, 90], 29, grid=le.Grid(29, 4.0)))


def everything(samples, epoch=0):
    return samples[epoch, list(range(len(samples)))]


def test_tube_geometry_has_the_golden_values():
    walls = tube_shapes.thickness(
        torch.tensor([[1, 0.7, 0, 1.3, 0.9, 0.1, 0, 0], [1.5, 0.5, 0, 1.65, 0.65, math.radians(9), 0, 0]])
    )
    assert walls[0].tolist() == pytest.approx([0.192412, 0.315561], abs=1e-5)
    assert walls[1, 0].item() == pytest.approx(-0.033333, abs=1e-4)
    solid = torch.tensor([[1e-9, 1e-9, 0, 1.2, 0.6, 0.4, 0.2, -0.1]], dtype=torch.float64)
    assert tube_shapes.chords(solid, torch.tensor([[0.5, -2.0]]).double()).item() == pytest.approx(1.276318217049)


def test_projected_tubes_are_within_three_percent_of_exact_chords(backend):
    operator = le.RayTransform(fan(cells=200, grid=le.Grid(129, 6.0)), backend)
    exact, drawn = (everything(le.TubesDataModule(operator, 8, exact=flag).samples("train")) for flag in (True, False))
    assert torch.equal(exact[1], drawn[1])
    assert 0 < relative(drawn[0], exact[0]) < 0.03


def test_tubes_are_distributed_like_the_independent_test_set(shared):
    theirs = np.load(shared / "tubes/test.npz")
    sinograms, targets = everything(tubes(fan(cells=200), n_train=4000, noise=le.GaussianNoise(0.14)).samples("train"))
    for statistic in (np.mean, np.std):
        np.testing.assert_allclose(statistic(targets.numpy(), 0), statistic(theirs["targets"], 0), rtol=0.05)
        np.testing.assert_allclose(statistic(sinograms[:, 0].numpy(), 0), statistic(theirs["sinograms"], 0), atol=0.06)


def test_splits_share_no_tube_and_only_unlimited_data_change():
    data, endless = tubes(), tubes(unlimited=True).samples("train")
    targets = torch.cat([data.samples(split).targets for split in ("train", "val", "test")])
    assert len(targets.unique(dim=0)) == 24 + 10 + 7
    assert torch.equal(everything(data.samples("train"), 0)[0], everything(data.samples("train"), 1)[0])
    assert not torch.equal(everything(endless, 0)[1], everything(endless, 1)[1])
    assert not torch.equal(tubes(seed=1).samples("train").targets, data.samples("train").targets)


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_workers_give_the_same_batches(context):
    pytest.importorskip("astra")
    operator = le.RayTransform(fan(), le.AstraBackend())
    data = le.TubesDataModule(operator, 12, noise=le.PoissonNoise(100), exact=False, unlimited=True, batch_size=4)
    plain = data.train_dataloader()
    workers = DataLoader(plain.dataset, None, sampler=plain.sampler, num_workers=2, multiprocessing_context=context)
    torch.testing.assert_close(list(workers), list(plain), rtol=0, atol=0)


@pytest.mark.parametrize(("n", "batch", "world"), [(5, 2, 2), (1, 4, 3), (23, 3, 4), (16, 4, 2)])
def test_ranks_share_the_samples_exactly(n, batch, world):
    ordered = [list(OrderedBatches(n, batch, rank, world)) for rank in range(world)]
    assert [index for step in zip(*ordered, strict=True) for _, part in step for index in part] == list(range(n))
    shuffled = [list(ShuffledBatches(n, batch, rank, world, 0, lambda: None)) for rank in range(world)]
    assert all(part for steps in shuffled for _, part in steps)
    assert {index for steps in shuffled for _, part in steps for index in part} == set(range(n))


@pytest.mark.parametrize("seed", range(5))
def test_validation_takes_whole_objects_and_leaves_every_class(seed):
    objects = np.random.default_rng(seed).integers(0, 30, 200)
    classes = np.where(objects == objects[0], 9, objects % 4)
    held = hold_out(objects, classes, 0.3, seed)
    assert 0.15 < held.mean() < 0.45
    assert not set(objects[held]) & set(objects[~held])
    assert set(classes[~held]) == set(classes)


def test_arrays_load_alike_from_memory_npy_and_npz():
    sinograms, targets = np.random.default_rng(0).random((20, 2, 40)), np.arange(20.0)
    np.save("y.npy", np.asfortranarray(sinograms))
    np.save("t.npy", targets[:, None])
    np.savez_compressed("both.npz", Sinograms=sinograms[:, None], targets=targets)
    for source in ((torch.tensor(sinograms), targets), ("y.npy", "t.npy"), ("both.npz",)):
        data = le.ArrayDataModule(OPERATOR, *source)
        y, t = (torch.cat(part) for part in zip(*(everything(data.samples(s)) for s in ("train", "val")), strict=True))
        assert len(data.samples("val")) == 3
        np.testing.assert_allclose(y[t[:, 0].argsort(), 0], sinograms, rtol=1e-6)


@pytest.mark.parametrize(
    ("sinograms", "targets", "message"),
    [
        (np.zeros((6, 40, 2)), np.arange(6) % 2, "transpose the last two"),
        (np.zeros((6, 80)), np.arange(6) % 2, "must be"),
        (np.full((6, 2, 40), np.nan), np.arange(6) % 2, "NaN or infinity in 6"),
        (np.zeros((6, 2, 40)), np.arange(5) % 2, "there are 6 samples"),
        (np.zeros((6, 2, 40)), np.arange(6) / 4, "le.Regression"),
        (np.zeros((6, 2, 40)), np.arange(6), "out_channels to 6"),
        (np.zeros((6, 2, 40)), np.array(list("abcabc")), "out_channels to 3"),
        (np.zeros((6, 2, 40)), None, "no targets"),
        (np.zeros((0, 2, 40)), np.arange(0), "no train data"),
        ("absent.npz", None, "no such file"),
    ],
)
def test_bad_arrays_are_refused_before_training(sinograms, targets, message):
    fitter = trainer()
    with pytest.raises(le.InputError, match=message):
        fitter.fit(
            le.Classification(le.SinogramNet(fan(), 2, **TINY)), le.ArrayDataModule(OPERATOR, sinograms, targets)
        )
    assert fitter.global_step == 0


def test_images_are_projected_through_the_scanner():
    images = torch.rand(5, 33, 33)
    data = le.ImageDataModule(OPERATOR, images, np.arange(5.0), val_fraction=0)
    torch.testing.assert_close(data.samples("train").sinograms[:, 0], OPERATOR(images))


def test_digit_variants_keep_or_change_mass_as_their_maps_do(shared):
    wide = le.RayTransform(le.ParallelBeam(angles_deg=[0], n_detectors=60, detector_spacing=0.1, grid=le.Grid(29, 4.0)))
    mass = torch.tensor(mnist.read(shared / "mnist", "train")[0][:200].sum((1, 2)) / 255 * (4 / 29) ** 2)
    views = {}
    for variant, spread in (("upright", (0, 0.03)), ("rotated", (0, 0.03)), ("linear", (0.1, 0.3))):
        samples = le.DigitsDataModule(wide, shared / "mnist", variant, n_train=200).samples("train")
        views[variant] = samples.sinograms
        assert spread[0] < (samples.sinograms.sum((1, 2, 3)) * 0.1 / mass).std() < spread[1]
        assert samples.targets[:5].tolist() == [5, 0, 4, 1, 9]
    assert relative(views["rotated"], views["upright"]) > 0.3


def test_digit_noise_is_fresh_only_in_training(shared):
    data = le.DigitsDataModule(DIGIT_SCANNER, shared / "mnist", n_train=5, n_val=5, noise=le.GaussianNoise(0.2))
    for split, same in (("train", False), ("val", True)):
        assert torch.equal(*(everything(data.samples(split), epoch)[0] for epoch in (0, 1))) == same


def test_mnist_is_downloaded_once_and_checksummed(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    for name in mnist.MD5:
        (tmp_path / "site" / f"{name}.gz").write_bytes(gzip.compress(name.encode()))
    server = http.server.HTTPServer(("127.0.0.1", 0), partial(http.server.SimpleHTTPRequestHandler, directory="site"))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(mnist, "MIRROR", f"http://127.0.0.1:{server.server_port}/")
    try:
        with pytest.raises(le.InputError, match="checksum"):
            mnist.download(tmp_path / "cache")
        assert not list((tmp_path / "cache").iterdir())
        monkeypatch.setattr(mnist, "MD5", {name: hashlib.md5(name.encode()).hexdigest() for name in mnist.MD5})
        mnist.download(tmp_path / "cache")
    finally:
        server.shutdown()
        server.server_close()
    mnist.download(tmp_path / "cache")  # the server is gone, so this fetches nothing
    assert len(list((tmp_path / "cache").iterdir())) == 4
