"""A picture of what the model is given."""

from typing import Any

import lightning as L
from matplotlib.figure import Figure

from lightning_equi.callbacks.evaluation import AfterEvaluation
from lightning_equi.callbacks.figures import save_figure
from lightning_equi.datamodules import SinogramDataModule
from lightning_equi.datamodules.base import Split
from lightning_equi.errors import check_count
from lightning_equi.operators import sirt


class ScanPreview(AfterEvaluation):
    """Draws ``val_scans.png`` or ``test_scans.png``: sinograms, their SIRT images, the predictions and the truth.

    Args:
        n_samples: The first so many of the split.
        n_iter: SIRT's iterations.
    """

    def __init__(self, n_samples: int = 6, n_iter: int = 30) -> None:
        super().__init__(n_samples)
        self.n_iter = check_count("n_iter", n_iter)

    def look(self, trainer: L.Trainer, task: Any, data: SinogramDataModule, split: Split, indices: list[int]) -> None:
        """Draw the samples."""
        sinograms, targets = data.samples(split)[0, indices]
        predictions, images = task(sinograms).cpu(), sirt(data.operator, sinograms, self.n_iter)

        def text(value: Any) -> str:
            return task.output_names[value] if task.categorical else ", ".join(f"{v:.3g}" for v in value.flatten()[:3])

        figure = Figure(figsize=(2.2 * len(indices), 4.6), layout="constrained")
        shown = predictions.argmax(1) if task.categorical else predictions
        for index, (top, bottom) in enumerate(figure.subplots(2, len(indices), squeeze=False).T):
            top.imshow(sinograms[index, 0].numpy(), cmap="gray", aspect="auto", interpolation="nearest")
            top.set_title(f"{text(shown[index])}\ntruth: {text(targets[index])}", parse_math=False, fontsize="medium")
            bottom.imshow(images[index, 0].numpy(), cmap="gray")
            top.set_axis_off()
            bottom.set_axis_off()
        save_figure(trainer, f"{split}_scans", figure)
