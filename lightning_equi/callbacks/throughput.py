"""Speed and memory of training."""

import time
from typing import Any

import lightning as L
import psutil
import torch


class Throughput(L.Callback):
    """Logs ``train/samples_per_s``, of all ranks together, and ``train/peak_gb``, of the largest, after each epoch.

    Time includes loading and validation. Memory is what torch has allocated on a GPU, or else the resident size of
    the process between the forward and backward passes.
    """

    def __init__(self) -> None:
        #: Totals of the run, also over resumptions.
        self.samples, self.seconds = 0, 0.0
        self._start, self._epoch_samples, self._peak = 0.0, 0, 0

    def on_train_start(self, trainer: L.Trainer, pl_module: L.LightningModule) -> None:
        """Start the clock."""
        self._start = time.perf_counter()

    def on_before_backward(self, trainer: L.Trainer, pl_module: L.LightningModule, loss: torch.Tensor) -> None:
        """All activations are alive now."""
        used = torch.cuda.max_memory_allocated(loss.device) if loss.is_cuda else psutil.Process().memory_info().rss
        self._peak = max(self._peak, used)

    def on_train_batch_end(
        self, trainer: L.Trainer, pl_module: L.LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        """Count the samples."""
        self._epoch_samples += len(batch[0])

    def on_train_epoch_end(self, trainer: L.Trainer, pl_module: L.LightningModule) -> None:
        """Log the epoch."""
        counts = pl_module.all_gather(torch.tensor([self._epoch_samples, self._peak]))
        samples, peaks = torch.as_tensor(counts).view(-1, 2).T.tolist()  # this waits for a GPU, so the clock comes next
        seconds, self._start = time.perf_counter() - self._start, time.perf_counter()
        self.samples, self.seconds, self._epoch_samples = self.samples + sum(samples), self.seconds + seconds, 0
        pl_module.log_dict(
            {"train/samples_per_s": sum(samples) / seconds, "train/peak_gb": max(peaks) / 1e9}, sync_dist=True
        )

    def state_dict(self) -> dict[str, Any]:
        """The totals."""
        return {"samples": self.samples, "seconds": self.seconds}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """The totals."""
        self.samples, self.seconds = state_dict["samples"], state_dict["seconds"]
