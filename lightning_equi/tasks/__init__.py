"""Lightning modules: loss, metrics and optimiser around a network."""

from lightning_equi.tasks.base import Task, load
from lightning_equi.tasks.classification import Classification
from lightning_equi.tasks.regression import Regression

__all__ = ["Classification", "Regression", "Task", "load"]
