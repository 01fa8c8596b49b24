"""New training scans out of old ones, by motions of the object that the scanner's geometry allows."""

import math

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor, nn

from lightning_equi.errors import InputError, check_number
from lightning_equi.geometry import Beam, Geometry
from lightning_equi.records import Recorded

_MOST_TURNS = 32


class Augmentation(Recorded):
    """Turns the object onto the scanner's other views, and optionally mirrors and shifts it and adds noise.

    Args:
        mirror: Also mirror the object. The targets must not depend on that.
        tolerance_deg: Accept a motion that takes the rays to within this angle of measured ones (root mean square).
            A fan seen from behind is off by twice each ray's fan angle. With 0, only exact symmetries are used.
        shift: Standard deviation of a random shift, as a share of the radius of the field of view. It moves each
            view by whole cells, which in a fan is exact only near the axis.
        noise: Each scan gets Gaussian noise of a strength between 0 and this share of the data's standard deviation.
        finish: In this last share of a run, the tolerance is 0, and shift and noise are halved.
    """

    def __init__(
        self,
        mirror: bool = False,
        tolerance_deg: float = 10.0,
        shift: float = 0.0,
        noise: float = 0.0,
        finish: float = 0.2,
    ) -> None:
        self.mirror, self.finish = mirror, check_number("finish", finish, least=0)
        self.tolerance_deg = check_number("tolerance_deg", tolerance_deg, least=0)
        self.shift, self.noise = check_number("shift", shift, least=0), check_number("noise", noise, least=0)

    def bind(self, geometry: Geometry) -> nn.Module:
        """A module of this scanner's standardised sinograms, ``(B, 1, views, detectors)``, and the run's progress."""
        if not isinstance(geometry, Beam) and (self.mirror or self.shift):
            raise InputError(
                "mirror and shift need the views of a ParallelBeam or FanBeam. For a RaySet, use noise alone."
            )
        return _Augment(self, geometry)


def view_motions(beam: Beam, mirror: bool, tolerance: float) -> Tensor:
    """For each turn or mirroring that the scanner allows, the view that each view reads, ``(motions, views)``.

    An index of ``views`` or more stands for that view seen from behind, with its cells reversed.
    """
    angles, n = beam.angles.numpy(), len(beam.angles)
    fan = 2 * float(beam.view_rays()[:, 1].square().mean().sqrt())
    is_centred = abs(beam.detector_offset) <= 0.05 * beam.n_detectors * beam.detector_spacing
    directions = np.concatenate([angles, angles + math.pi][: 1 + is_centred])
    motions = [np.arange(n)]
    for sign in (1, -1)[: 1 + mirror]:
        # A mirror reverses the sense of the fan, and so does a look from behind.
        mismatch = fan * ((np.arange(len(directions)) >= n) == (sign == 1))
        tree = KDTree(np.stack([np.cos(directions), np.sin(directions), mismatch], -1))
        for first in directions[:: math.ceil(len(directions) / _MOST_TURNS)]:
            wanted = first + sign * (angles - angles[0])
            error, views = tree.query(np.stack([np.cos(wanted), np.sin(wanted), np.zeros(n)], -1))
            if np.sqrt(np.mean(error**2)) <= tolerance + 1e-5 and len(np.unique(views % n)) >= 0.95 * n:
                motions.append(views)
    return torch.from_numpy(np.unique(motions, axis=0))


def exact_turns(beam: Beam) -> dict[float, list[int]]:
    """For each turn of the object, in degrees, that only reorders the views: the view that each view then reads."""
    motions = [views for views in view_motions(beam, False, 0).tolist() if max(views) < len(views)]
    return {round(math.degrees(beam.angles[0] - beam.angles[views[0]]), 6) % 360: views for views in motions}


class _Augment(nn.Module):
    views: Tensor
    exact_views: Tensor
    cells: Tensor
    steps: Tensor

    def __init__(self, settings: Augmentation, geometry: Geometry) -> None:
        super().__init__()
        self.noise, self.finish, self.moves = settings.noise, settings.finish, isinstance(geometry, Beam)
        if isinstance(geometry, Beam):
            forward = torch.arange(geometry.n_detectors)
            backward = forward.flip(0) - round(2 * geometry.detector_offset / geometry.detector_spacing)
            cells_per_unit = geometry.projection()[:, 0, :2].T / geometry.detector_spacing
            tables = {
                "views": view_motions(geometry, settings.mirror, math.radians(settings.tolerance_deg)),
                "exact_views": view_motions(geometry, settings.mirror, 0),
                "cells": torch.stack([forward, backward]),
                "steps": (settings.shift * geometry.field_radius() * cells_per_unit).float(),
            }
            for name, table in tables.items():
                self.register_buffer(name, table, persistent=False)

    def _move(self, y: Tensor, motions: Tensor, strength: float) -> Tensor:
        batch, _, n_views, n_cells = y.shape
        views = motions[torch.randint(len(motions), (batch,), device=y.device)]
        shifts = (strength * torch.randn(batch, 2, 1, device=y.device) * self.steps).sum(1).round().long()
        cells = self.cells[views // n_views] + shifts.gather(1, views % n_views)[..., None]
        cells = cells % (2 * n_cells)
        cells = torch.minimum(cells, 2 * n_cells - 1 - cells)  # what lies beyond the detector is its reflection
        return y.flatten(1).gather(1, ((views % n_views)[..., None] * n_cells + cells).flatten(1)).view(y.shape)

    def forward(self, y: Tensor, progress: float = 0.0) -> Tensor:
        is_finishing = progress > 1 - self.finish
        strength = 0.5 if is_finishing else 1.0
        if self.moves:
            y = self._move(y, self.exact_views if is_finishing else self.views, strength)
        return y + strength * self.noise * torch.rand_like(y[:, :, :1, :1]) * torch.randn_like(y) if self.noise else y
