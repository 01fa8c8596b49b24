from pathlib import Path

import pytest
import torch
from helpers import TINY, disc_chords, fan, python, regression, rows, trainer, tubes
from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger
from test_checkpoints import Linear

import lightning_equi as le
from lightning_equi.callbacks import InvarianceError, ScanPreview, ScoreByAngle, Throughput

PICTURES = {"val_predictions", "val_by_angle", "val_scans"}
VALUES = {"val/invariance_error", "val/worst_angle_mse", "train/samples_per_s", "train/peak_gb"}
THREE = fan([0, 120, 240])


def callbacks():
    return [InvarianceError(4, 5), ScoreByAngle(4, 5), ScanPreview(2, 3), Throughput()]


def measured(geometry):
    centres = torch.rand(12, 2) - 0.5
    scans = torch.stack([disc_chords(geometry, centre, 0.2 + 0.2 * (i % 2)) for i, centre in enumerate(centres)])
    return le.ArrayDataModule(le.RayTransform(geometry), scans, ["small", "$large"] * 6, val_fraction=0.5)


def test_values_and_pictures_reach_csv_files_and_tensorboard():
    loggers = [CSVLogger("csv"), TensorBoardLogger("board")]
    trainer(max_epochs=1, logger=loggers, callbacks=callbacks()).fit(regression(), tubes())
    folder = Path(loggers[0].log_dir)
    assert {path.stem for path in folder.glob("*.png")} == PICTURES
    assert {name for row in rows(folder / "metrics.csv") for name, value in row.items() if value} >= VALUES
    events = b"".join(path.read_bytes() for path in Path(loggers[1].log_dir).glob("events.*"))
    assert [name for name in PICTURES | VALUES if name.encode() not in events] == []


def test_two_processes_give_the_values_of_one():
    Path("script.py").write_text("""
from test_callbacks import *
fitter = trainer(max_epochs=1, devices=2, strategy="ddp", logger=CSVLogger("csv"), callbacks=[*(used := callbacks())])
fitter.fit(regression(), tubes(n_val=9))
if fitter.is_global_zero:
    torch.save([fitter.callback_metrics, used[-1].samples, fitter.checkpoint_callback.best_model_path], "seen.pt")
""")
    python("script.py")
    metrics, samples, best = torch.load("seen.pt")
    [alone] = trainer(callbacks=callbacks()).validate(le.load(best), tubes(n_val=9), verbose=False)
    assert {name: metrics[name].item() for name in alone} == pytest.approx(alone, rel=1e-3)
    assert samples == 24
    assert {path.stem for path in Path("csv").rglob("*.png")} == PICTURES


def test_measured_scans_turn_onto_their_own_views_and_expose_a_plain_network():
    errors = []
    for network in (le.SinogramNet(THREE, 2, **{**TINY, "n_points": 24}), Linear(THREE, 2)):
        used = callbacks()
        fitter = trainer(max_epochs=1, callbacks=used, enable_checkpointing=False)
        fitter.fit(le.Classification(network), measured(THREE))
        assert list(used[1].scores) == pytest.approx([0, 120, 240])
        errors.append(fitter.callback_metrics["val/invariance_error"])
    assert errors[0] < 0.01 < 0.3 < errors[1]


def test_simulated_and_measured_turns_agree():
    data = tubes(THREE, noise=None)
    samples = data.samples("test")
    arrays = le.ArrayDataModule(data.operator, test_sinograms=samples.sinograms, test_targets=samples.targets)
    simulated, permuted = (module.turned("test", 4, 3).values() for module in (data, arrays))
    for first, second in zip(simulated, permuted, strict=True):
        torch.testing.assert_close(first.sinograms, second.sinograms, rtol=0, atol=5e-3)
    assert not torch.allclose(first.sinograms, samples.sinograms[:4], atol=0.1)


def test_the_curve_starts_at_the_test_score():
    curve = ScoreByAngle(3, 100)
    [scores] = trainer(callbacks=[curve]).test(regression(), tubes(), verbose=False)
    assert curve.scores[0] == pytest.approx(scores["test/mse"], rel=1e-4)
    assert scores["test/worst_angle_mse"] == pytest.approx(max(curve.scores.values()))


def test_scans_that_cannot_be_turned_are_refused_before_training():
    fitter = trainer(callbacks=[InvarianceError()])
    with pytest.raises(le.InputError, match="no turn maps"):
        fitter.fit(le.Classification(le.SinogramNet(fan(), 2, **TINY)), measured(fan()))
    assert fitter.global_step == 0


@pytest.mark.parametrize("limit", [{"max_epochs": 2}, {"max_steps": 4}, {"max_time": {"milliseconds": 1}}])
def test_the_final_weights_are_validated_between_two_validations(limit):
    fitter = trainer(**{"max_epochs": 50, **limit}, check_val_every_n_epoch=10)
    fitter.fit(regression(), tubes())
    assert torch.load("checkpoints/best.ckpt")["global_step"] == fitter.global_step > 0
    assert fitter.check_val_every_n_epoch == 10
