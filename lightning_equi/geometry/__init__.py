"""Scanners as small values: which lines are measured, and on which pixel grid."""

from lightning_equi.geometry.base import Geometry, RaySet
from lightning_equi.geometry.beams import Beam, FanBeam, ParallelBeam
from lightning_equi.geometry.grid import Grid

__all__ = ["Beam", "FanBeam", "Geometry", "Grid", "ParallelBeam", "RaySet"]
