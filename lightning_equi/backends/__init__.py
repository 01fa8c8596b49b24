"""Projectors. A backend only projects and back-projects; autograd, FBP and SIRT are written once, above it."""

from lightning_equi.backends.astra import AstraBackend
from lightning_equi.backends.base import Backend, Projector
from lightning_equi.backends.joseph import TorchBackend
from lightning_equi.backends.tomosipo import TomosipoBackend

__all__ = ["AstraBackend", "Backend", "Projector", "TomosipoBackend", "TorchBackend"]
