"""Callbacks that every method can use."""

from lightning_equi.callbacks.checkpoints import AtomicCheckpointIO, BestAndLast
from lightning_equi.callbacks.plot import PredictionPlot
from lightning_equi.callbacks.preview import ScanPreview
from lightning_equi.callbacks.throughput import Throughput
from lightning_equi.callbacks.turning import InvarianceError, ScoreByAngle
from lightning_equi.callbacks.writer import PredictionWriter

__all__ = [
    "AtomicCheckpointIO",
    "BestAndLast",
    "InvarianceError",
    "PredictionPlot",
    "PredictionWriter",
    "ScanPreview",
    "ScoreByAngle",
    "Throughput",
]
