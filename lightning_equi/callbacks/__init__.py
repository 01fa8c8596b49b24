"""Callbacks that every task can use."""

from lightning_equi.callbacks.checkpoints import AtomicCheckpointIO, BestAndLast
from lightning_equi.callbacks.plot import PredictionPlot
from lightning_equi.callbacks.writer import PredictionWriter

__all__ = ["AtomicCheckpointIO", "BestAndLast", "PredictionPlot", "PredictionWriter"]
