"""Saving checkpoints so that none is lost, and opening them so that none can run code."""

import io
import itertools
import pickle
from pathlib import Path
from typing import Any, Literal

import lightning as L
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.utilities.exceptions import SIGTERMException

from lightning_equi.errors import InputError
from lightning_equi.files import atomic, existing


def _is_remote(path: object) -> bool:
    return "://" in str(path)


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own writer is atomic only within one file system, and says nothing when it lacks permission."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        """Write beside the target, then rename."""
        if _is_remote(path):
            return super().save_checkpoint(checkpoint, path, storage_options)
        buffer = io.BytesIO()
        torch.save(checkpoint, buffer)
        with atomic(path) as partial:
            partial.write_bytes(buffer.getbuffer())

    def load_checkpoint(self, path: Any, map_location: Any = "cpu", weights_only: bool | None = None) -> dict[str, Any]:
        """Read tensors and plain data only, unless ``weights_only`` is false."""
        source = path if _is_remote(path) else existing(path)
        try:
            return super().load_checkpoint(source, map_location, weights_only is not False)
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, KeyError, IndexError, ValueError) as error:
            raise InputError(
                f"{path} cannot be opened as a checkpoint: it is damaged, another kind of file, or holds Python "
                "objects, which are unsafe to load. Give a .ckpt file that lightning-equi wrote."
            ) from error


class BestAndLast(ModelCheckpoint):
    """Keeps ``best.ckpt`` by validation, and ``last.ckpt`` at each epoch's end, at the run's end and on SIGTERM.

    Args:
        dirpath: The folder. The default is ``checkpoints`` in the logger's folder.
        monitor: The logged value that decides which is best.
        mode: Whether that should be least or greatest.
        every_n_steps: Also save ``last.ckpt`` after every so many steps.
    """

    def __init__(
        self,
        dirpath: str | Path | None = None,
        monitor: str = "val/loss",
        mode: Literal["min", "max"] = "min",
        every_n_steps: int | None = None,
    ) -> None:
        super().__init__(dirpath, filename="best", monitor=monitor, mode=mode, save_on_train_epoch_end=False)
        self.every_n_steps = every_n_steps
        self._last_path, self._last_step = "", -1

    def check_monitor_top_k(self, trainer: L.Trainer, current: torch.Tensor | None = None) -> bool:
        """A tie goes to the later weights: an accuracy can reach 100% long before training ends."""
        if current is None or self.best_model_score is None:
            return super().check_monitor_top_k(trainer, current)
        is_tie = trainer.strategy.reduce_boolean_decision(float(current) == float(self.best_model_score))
        return is_tie or super().check_monitor_top_k(trainer, current)

    def _save_last(self, trainer: L.Trainer) -> None:
        if trainer.fast_dev_run or trainer.state.fn != "fit":  # type: ignore[attr-defined]
            return
        if not self._last_path:
            names = (str(Path(str(self.dirpath), f"last-v{n}.ckpt" if n else "last.ckpt")) for n in itertools.count())
            self._last_path = next(
                name for name in names if name == self.last_model_path or not self.file_exists(name, trainer)
            )
        self.last_model_path, self._last_step = self._last_path, trainer.global_step
        if not self.best_k_models:  # nothing was validated, so the last is the best there is
            self.best_model_path = self._last_path
        trainer.save_checkpoint(self._last_path, weights_only=False)

    def on_train_batch_end(self, trainer: L.Trainer, *_: Any, **__: Any) -> None:
        """Save within an epoch, if asked to."""
        if (
            self.every_n_steps
            and trainer.global_step % self.every_n_steps == 0
            and trainer.global_step != self._last_step
        ):
            self._save_last(trainer)

    def on_train_epoch_end(self, trainer: L.Trainer, pl_module: L.LightningModule) -> None:
        """Lightning's ``save_last`` would save only when the best improves."""
        self._save_last(trainer)

    def on_exception(self, trainer: L.Trainer, pl_module: L.LightningModule, exception: BaseException) -> None:
        """Lightning raises SIGTERM between steps and on all ranks. Other errors can leave a half-made step."""
        if isinstance(exception, SIGTERMException):
            self._save_last(trainer)
