"""A picture of predictions against the truth."""

import math
from typing import Any

import lightning as L
import torch
from matplotlib.figure import Figure
from torch import Tensor

from lightning_equi.callbacks.figures import save_figure
from lightning_equi.distributed import gather_objects

_MOST_SAMPLES = 20_000
_MOST_PANELS = 8


def _scatter(predicted: Tensor, truth: Tensor, names: list[str]) -> Figure:
    n = min(truth.shape[1], _MOST_PANELS)
    figure = Figure(figsize=(4 * n, 4.2), layout="constrained")
    for axes, guess, value, name in zip(
        figure.subplots(1, n, squeeze=False)[0], predicted.T, truth.T, names, strict=False
    ):
        axes.scatter(value, guess, s=5, alpha=0.4, linewidths=0)
        axes.axline((float(value[0]), float(value[0])), slope=1, color="black", linewidth=0.8)
        axes.set_title(f"{name}: RMSE {(guess - value).square().mean().sqrt():.3g}", parse_math=False)
        axes.set(xlabel="truth", ylabel="prediction")
    return figure


def _confusion(logits: Tensor, truth: Tensor, names: list[str]) -> Figure:
    n, chosen = logits.shape[1], logits.argmax(1)
    figure = Figure(figsize=(6, 5.2), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow((truth * n + chosen).bincount(minlength=n * n).view(n, n), cmap="Blues"), label="scans")
    if n <= 40:
        axes.set_xticks(range(n), names, rotation=90, parse_math=False)
        axes.set_yticks(range(n), names, parse_math=False)
    axes.set(xlabel="prediction", ylabel="truth", title=f"accuracy {(chosen == truth).float().mean():.1%}")
    return figure


class PredictionPlot(L.Callback):
    """Draws ``val_predictions.png`` for the best epoch, and ``test_predictions.png``, in the logger's folder."""

    def __init__(self) -> None:
        self._batches: list[tuple[Tensor, Tensor]] = []
        self._best: tuple[Tensor, Tensor] | None = None
        self._best_loss, self._count = math.inf, 0

    def on_validation_batch_end(
        self, trainer: L.Trainer, pl_module: L.LightningModule, outputs: Any, *_: Any, **__: Any
    ) -> None:
        """Keep the step's predictions."""
        if self._count < _MOST_SAMPLES and isinstance(outputs, dict) and "prediction" in outputs:
            self._batches.append((outputs["prediction"].float().cpu(), outputs["target"].cpu()))
            self._count += len(outputs["target"])

    on_test_batch_end = on_validation_batch_end

    def _collect(self) -> tuple[Tensor, Tensor] | None:
        batches = [batch for part in gather_objects(self._batches) for batch in part]
        self._batches, self._count = [], 0
        return (
            (torch.cat([batch[0] for batch in batches]), torch.cat([batch[1] for batch in batches]))
            if batches
            else None
        )

    def _draw(self, trainer: L.Trainer, task: Any, data: tuple[Tensor, Tensor] | None, split: str) -> None:
        if data is not None and trainer.logger is not None:
            draw = _confusion if task.categorical else _scatter
            save_figure(trainer, f"{split}_predictions", draw(*data, task.output_names))

    def on_validation_end(self, trainer: L.Trainer, pl_module: L.LightningModule) -> None:
        """Remember the best epoch of a fit; draw a validation run at once."""
        data, loss = self._collect(), float(trainer.callback_metrics.get("val/loss", math.inf))
        if trainer.state.fn != "fit":
            self._draw(trainer, pl_module, data, "val")
        elif not trainer.sanity_checking and loss <= self._best_loss:
            self._best, self._best_loss = data, loss

    def on_train_end(self, trainer: L.Trainer, pl_module: L.LightningModule) -> None:
        """Draw the best epoch."""
        self._draw(trainer, pl_module, self._best, "val")

    def on_test_end(self, trainer: L.Trainer, pl_module: L.LightningModule) -> None:
        """Draw the test data."""
        self._draw(trainer, pl_module, self._collect(), "test")
