"""Time and memory of ``lightning-equi predict`` as the input grows: ``python benchmarks/prediction.py``."""

import tempfile
from pathlib import Path

import numpy as np
from common import header, row, run


def main() -> None:
    """Print the table. The weights do not affect it, so the model trains for one epoch."""
    with tempfile.TemporaryDirectory() as name:
        folder, command = Path(name), ["-m", "lightning_equi"]
        run(*command, "fit", "-c", "tubes", "--trainer.max_steps=32", "--trainer.check_val_every_n_epoch=1", cwd=folder)
        header("Scans", "Seconds", "Peak GB")
        for n in (1, 10_000, 100_000):
            np.savez(folder / "scans.npz", sinograms=np.random.default_rng(0).random((n, 2, 200), np.float32))
            options = ["--ckpt_path=runs/version_0/checkpoints/best.ckpt", "--input=scans.npz", "--overwrite"]
            row(f"{n:,}", *run(*command, "predict", *options, cwd=folder)[1:])


if __name__ == "__main__":
    main()
