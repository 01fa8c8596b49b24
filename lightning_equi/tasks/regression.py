"""Measuring values in a scan, with intervals."""

import math
from collections.abc import Callable
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchmetrics import MeanAbsoluteError, MeanSquaredError, Metric

from lightning_equi.distributed import gather_objects
from lightning_equi.errors import InputError
from lightning_equi.tasks.scaling import Standardise
from lightning_equi.tasks.supervised import Supervised

_LOSSES: dict[str, Callable[..., Tensor]] = {"mse": F.mse_loss, "huber": F.huber_loss}


class Regression(Supervised):
    """Trains on standardised targets. Calling the task returns values in the targets' unit, ``(B, outputs)``.

    Args:
        network: Has one output for each value.
        loss: ``huber`` gives outliers less weight.
    """

    categorical = False

    def __init__(self, network: nn.Module, loss: Literal["mse", "huber"] = "mse", **kwargs: Any) -> None:
        super().__init__(network, **kwargs)
        if loss not in _LOSSES:
            raise InputError(f"loss must be mse or huber, not {loss!r}.")
        self.loss = loss
        self.scale_target = Standardise(self.n_outputs)
        self._errors: list[Tensor] = []

    def make_metrics(self) -> dict[str, Metric]:
        """Errors in the targets' unit, averaged over samples and outputs."""
        return {"mae": MeanAbsoluteError(), "mse": MeanSquaredError()}

    def losses(self, output: Tensor, target: Tensor) -> Tensor:
        """The loss on standardised targets."""
        return _LOSSES[self.loss](output.to(target.dtype), self.scale_target(target), reduction="none").mean(1)

    def decode(self, output: Tensor) -> Tensor:
        """Back to the targets' unit."""
        return self.scale_target.undo(output)

    def shape_targets(self, targets: Tensor) -> Tensor:
        """``(B, outputs)`` in the model's precision."""
        return targets.reshape(len(targets), self.n_outputs).to(self.scale_target.mean)

    def fit_target_scaling(self, targets: list[Tensor]) -> None:
        """Standardise each output."""
        self.scale_target.fit(targets)

    def check_targets(self, targets: Tensor) -> None:
        """There must be one finite value for each output."""
        if (n := targets.shape[1:].numel()) != self.n_outputs:
            raise InputError(
                f"Each sample has {n} target value(s), but the network has {self.n_outputs} outputs. "
                f"Set out_channels to {n}."
            )
        if not targets.isfinite().all():
            raise InputError("The targets hold NaN or infinity. Repair or remove those samples.")

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        """The calibration belongs to the weights that it was made with."""
        super().on_train_batch_start(batch, batch_idx)
        self.learned.pop("errors", None)

    def on_validation_batch_end(self, outputs: Any, *_: Any, **__: Any) -> None:
        """Keep the errors."""
        self._errors.append((outputs["prediction"] - outputs["target"]).abs().cpu())

    def on_validation_epoch_end(self) -> None:
        """Calibrate the intervals on the validation errors of all ranks."""
        errors, self._errors = [batch for part in gather_objects(self._errors) for batch in part], []
        if errors and not self.trainer.sanity_checking:
            self.learned["errors"] = torch.cat(errors).sort(0).values

    def half_width(self, coverage: float = 0.9) -> Tensor | None:
        """The split-conformal half-width of each output: the ``⌈(n + 1) · coverage⌉``-th least of n validation errors.

        It is infinite if n is too small for the coverage, and ``None`` if these weights were never validated.
        """
        if not 0 < coverage < 1:
            raise InputError(f"coverage must be between 0 and 1, such as 0.9, not {coverage}.")
        if (errors := self.learned.get("errors")) is None:
            return None
        rank = math.ceil((len(errors) + 1) * coverage - 1e-9)
        return errors[rank - 1].clone() if rank <= len(errors) else torch.full((self.n_outputs,), math.inf)

    def tabulate(self, predictions: Tensor, coverage: float) -> dict[str, list[Any]]:
        """Each value, with the ends of its interval if there is a calibration."""
        half, columns = self.half_width(coverage), {}
        for index, (name, values) in enumerate(zip(self.output_names, predictions.T, strict=True)):
            columns[name] = values.tolist()
            if half is not None:
                columns |= {
                    f"{name}_low": (values - half[index]).tolist(),
                    f"{name}_high": (values + half[index]).tolist(),
                }
        return columns
