"""Where pictures go."""

from pathlib import Path

import lightning as L
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.loggers.logger import DummyLogger
from matplotlib.figure import Figure


def save_figure(trainer: L.Trainer, name: str, figure: Figure) -> None:
    """Write ``name.png`` in the logger's folder, and to TensorBoard if that logs. All ranks must call this."""
    folder = trainer.log_dir
    if folder and trainer.is_global_zero and not isinstance(trainer.logger, DummyLogger | None):
        Path(folder).mkdir(parents=True, exist_ok=True)
        figure.savefig(Path(folder, f"{name}.png"), dpi=110)
        for logger in trainer.loggers:
            if isinstance(logger, TensorBoardLogger):
                logger.experiment.add_figure(name, figure, trainer.global_step, close=False)
