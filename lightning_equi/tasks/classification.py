"""Naming the class of a scan."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn
from torchmetrics import Metric
from torchmetrics.classification import MulticlassAccuracy

from lightning_equi.errors import InputError, check_number
from lightning_equi.tasks.supervised import Supervised


class Classification(Supervised):
    """Cross-entropy training. Calling the task returns logits, ``(B, classes)``.

    Args:
        network: Has one output for each class.
        label_smoothing: Share of each training label that is spread over all classes.
    """

    categorical = True

    def __init__(self, network: nn.Module, label_smoothing: float = 0.0, **kwargs: Any) -> None:
        if getattr(network, "out_channels", None) == 1:
            raise InputError("Classification needs one output for each class. For two classes, set out_channels to 2.")
        super().__init__(network, **kwargs)
        self.label_smoothing = check_number("label_smoothing", label_smoothing, least=0)

    @property
    def classes(self) -> list[str] | None:
        """The class names in the order of the logits, if the training data had names."""
        return self.learned.get("names")

    def make_metrics(self) -> dict[str, Metric]:
        """The share of samples that are named correctly."""
        return {"accuracy": MulticlassAccuracy(self.n_outputs, average="micro", validate_args=False)}

    def losses(self, output: Tensor, target: Tensor) -> Tensor:
        """Cross-entropy."""
        return F.cross_entropy(output, target, reduction="none", label_smoothing=self.label_smoothing * self.training)

    def shape_targets(self, targets: Tensor) -> Tensor:
        """``(B,)`` indices."""
        return targets.long()

    def check_targets(self, targets: Tensor) -> None:
        """Each must be the index of an output."""
        if targets.is_floating_point() or targets.ndim != 1:
            raise InputError(
                f"Targets are {targets.dtype} of shape {tuple(targets.shape)}, not class indices. "
                "To predict values, use le.Regression."
            )
        if targets.min() < 0 or targets.max() >= self.n_outputs:
            raise InputError(
                f"Class indices run from {int(targets.min())} to {int(targets.max())}, but the network has "
                f"{self.n_outputs} "
                f"outputs. Count classes from 0, and set out_channels to {int(targets.max()) + 1}."
            )

    def tabulate(self, predictions: Tensor, coverage: float) -> dict[str, list[Any]]:
        """The likeliest class, its probability, and the probability of each class."""
        probabilities, names = predictions.softmax(1), self.output_names
        best, index = probabilities.max(1)
        each = {f"p_{name}": column for name, column in zip(names, probabilities.T.tolist(), strict=True)}
        return {"class": [names[i] for i in index.tolist()], "probability": best.tolist(), **each}
