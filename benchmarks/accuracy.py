"""Train presets by the command line and score them on the test sets: ``python benchmarks/accuracy.py [CASE ...]``."""

import argparse
import statistics
import tempfile
from pathlib import Path

import torch
from common import data_folder, header, row, run

import lightning_equi as le
from lightning_equi.datamodules import Samples

#: Options of ``lightning-equi fit``, and the seeds.
CASES = {
    "tubes": ("-c tubes", [0]),
    "tubes-1000": ("-c tubes_best", [0, 1, 2]),
    "tubes-2000": ("-c tubes_best --data.n_train=2000", [0]),
    "tubes-4000": ("-c tubes_best --data.n_train=4000", [0]),
    "tubes-8000": ("-c tubes_best --data.n_train=8000", [0]),
    "tubes-unlimited": ("-c tubes_unlimited", [0]),
    "digits-9": ("-c digits --data.root={data}/mnist", [0]),
    "digits-2": ("-c digits_two_views --data.root={data}/mnist", [0]),
    "discs": ("-c parts --data.sinograms={data}/parts/train.npz", [0]),
}


def test_samples(case: str, operator: le.RayTransform) -> Samples:
    """The test set, which no run has seen."""
    if case.startswith("digits"):
        return le.DigitsDataModule(operator, data_folder() / "mnist", noise=le.GaussianNoise(0.213)).samples("test")
    file = data_folder() / ("parts" if case == "discs" else "tubes") / "test.npz"
    return le.ArrayDataModule(operator, test_sinograms=file).samples("test")


def score(case: str, checkpoint: Path) -> tuple[float, str]:
    """MSE × 1e-3 and how often the 90% intervals hold, or accuracy in percent."""
    model = le.load(checkpoint)
    samples = test_samples(case, le.RayTransform(model.geometry))
    sinograms, targets = samples[0, list(range(len(samples)))]
    with torch.no_grad():
        predictions = torch.cat([model(part) for part in sinograms.split(64)])
    if isinstance(model, le.Classification):
        return 100 * (predictions.argmax(1) == targets).double().mean().item(), ""
    covered = ((predictions - targets).abs() <= model.half_width(0.9)).double().mean(0)
    return 1e3 * (predictions - targets).square().mean().item(), ", ".join(f"{share:.1%}" for share in covered)


def main() -> None:
    """Print a row for each run, and the mean where there are several."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"Any of {', '.join(CASES)}. The default is all.")
    header("Case", "Seed", "Threads", "Minutes", "MSE × 1e-3, or accuracy in %", "90% intervals cover")
    for case in parser.parse_args().cases or CASES:
        options, seeds = CASES[case]
        scores = []
        for seed in seeds:
            with tempfile.TemporaryDirectory() as folder:
                given = [option.format(data=data_folder()) for option in options.split()]
                given += [f"--seed_everything={seed}", f"--data.seed={seed}"]
                elapsed = run("-m", "lightning_equi", "fit", *given, cwd=Path(folder))[1]
                value, covered = score(case, Path(folder, "runs/version_0/checkpoints/best.ckpt"))
            scores.append(value)
            row(case, seed, torch.get_num_threads(), f"{elapsed / 60:.1f}", f"{value:.4g}", covered)
        if len(seeds) > 1:
            row(case, "mean", "", "", f"{statistics.mean(scores):.4g}", "")


if __name__ == "__main__":
    main()
