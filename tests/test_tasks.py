import math
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import TINY, disc_chords, fan, regression, trainer, tubes
from lightning.pytorch.loggers import CSVLogger
from torch.utils.data import DataLoader, TensorDataset

import lightning_equi as le
from lightning_equi.tasks.optimizer import _orthogonalise


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    torch.manual_seed(0)
    data, task = tubes(n_train=640, n_val=3000, n_test=3000, batch_size=32), regression()
    logger = CSVLogger(tmp_path_factory.mktemp("run"))
    fitter = trainer(max_epochs=8, check_val_every_n_epoch=4, logger=logger)
    fitter.fit(task, datamodule=data)
    return fitter, data, le.load(fitter.checkpoint_callback.best_model_path)


def test_training_beats_the_mean_and_metrics_are_in_the_targets_unit(fitted):
    _, data, model = fitted
    sinograms, targets = data.samples("test")[0, list(range(3000))]
    error = (model(sinograms.numpy()) - targets).square().mean().item()
    assert error < 0.5 * targets.var(0).mean()
    assert trainer().test(model, data, verbose=False)[0]["test/mse"] == pytest.approx(error, rel=1e-4)


def test_a_run_leaves_checkpoints_metrics_and_a_picture(fitted):
    names = {path.name for path in Path(fitted[0].log_dir).rglob("*")}
    assert {"best.ckpt", "last.ckpt", "metrics.csv", "val_predictions.png"} <= names


def test_scaling_comes_from_the_training_data_alone(fitted):
    _, data, model = fitted
    sinograms, targets = data.samples("train")[0, list(range(640))]
    torch.testing.assert_close(model.scale_input.mean[0], sinograms.mean())
    torch.testing.assert_close(model.scale_target.std, targets.std(0, correction=0))


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_cover_as_often_as_they_say(fitted, coverage):
    _, data, model = fitted
    sinograms, targets = data.samples("test")[0, list(range(3000))]
    covered = ((model(sinograms) - targets).abs() <= model.half_width(coverage)).float().mean(0)
    assert covered.tolist() == pytest.approx([coverage] * 2, abs=3 * math.sqrt(2 * coverage * (1 - coverage) / 3000))


def test_too_few_validation_scans_give_an_infinite_interval():
    task = regression()
    trainer(max_epochs=1).fit(task, tubes(n_val=8))
    assert task.half_width(0.9).isinf().all()
    assert task.half_width(0.8).isfinite().all()


def test_classes_are_learned_by_name_at_unseen_places(device):
    beam, radii = fan([0, 120, 240]), {"small": 0.3, "Large": 0.6}
    names = np.array(list(radii) * 60)
    scans = torch.stack([disc_chords(beam, 0.2 * torch.randn(2), radii[name]) for name in names])
    task = le.Classification(le.SinogramNet(beam, 2, **TINY))
    fitter = trainer(max_epochs=6, accelerator=device.type, devices=1)
    fitter.fit(task, le.ArrayDataModule(le.RayTransform(beam), scans[:100], names[:100], batch_size=16))
    model = le.load(fitter.checkpoint_callback.best_model_path)
    assert [model.classes[index] for index in model(scans[100:]).argmax(1)] == names[100:].tolist()


def test_plain_data_loaders_and_bfloat16_work(device):
    task, data = regression(), TensorDataset(5 + torch.randn(16, 1, 2, 40), 100 + torch.randn(16, 2))
    trainer(precision="bf16-mixed", accelerator=device.type, devices=1).fit(
        task, DataLoader(data, 8), DataLoader(data, 8)
    )
    assert (task.eval()(data.tensors[0]) - 100).abs().max() < 5


def test_data_from_another_scanner_are_refused():
    with pytest.raises(le.InputError, match="Use one geometry"):
        trainer().fit(regression(), tubes(fan([0, 90])))


def test_nan_is_refused_at_prediction():
    with pytest.raises(le.InputError, match="NaN"):
        regression()(torch.full((1, 2, 40), math.nan))


def test_the_rate_falls_to_zero_at_the_trainers_limit():
    fitter = trainer(max_epochs=-1, max_steps=50)
    fitter.fit(regression(lr=0.01), tubes(n_val=0))
    assert fitter.optimizers[0].param_groups[0]["lr"] == pytest.approx(0.01 / 50 / 0.97)


@pytest.mark.parametrize("shape", [(8, 30), (40, 12)])
def test_muon_steps_along_the_polar_factor(shape):
    gradient = torch.randn(shape)
    left, _, right = torch.linalg.svd(gradient, full_matrices=False)
    assert (left.T @ _orthogonalise(gradient) @ right.T - torch.eye(min(shape))).abs().max() < 0.35
