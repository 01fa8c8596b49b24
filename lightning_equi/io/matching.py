"""Scans for a scanner that is already known: checked against it, or cut to it out of denser ones."""

import math
from pathlib import Path

import numpy as np

from lightning_equi.errors import InputError
from lightning_equi.files import PathLike
from lightning_equi.geometry import Beam, FanBeam, Geometry
from lightning_equi.io.measurements import Measurements, bin_cells, read_measurements
from lightning_equi.io.options import ReadOptions

_ANGLE_TOLERANCE = math.radians(0.26)


def _check_lengths(path: PathLike, found: Measurements, factor: int, beam: Beam) -> None:
    """Compare in cells, because the file and the model may use different units."""
    raw = found.raw
    if raw.source_distance and raw.detector_spacing and raw.detector_distance is not None:
        stated = (raw.source_distance + raw.detector_distance) / (raw.detector_spacing * factor)
        known = (
            (beam.source_distance + beam.detector_distance) / beam.detector_spacing
            if isinstance(beam, FanBeam)
            else math.inf
        )
        same_fan = abs(1 / stated - 1 / known) * beam.n_detectors < max(0.02 * beam.n_detectors / stated, 1e-3)
        same_zoom = not isinstance(beam, FanBeam) or math.isclose(
            1 + raw.detector_distance / raw.source_distance, beam.magnification, rel_tol=0.01
        )
        if not (same_fan and same_zoom):
            raise InputError(
                f"{path} states a source at {raw.source_distance:g}, a detector at {raw.detector_distance:g} and "
                "cells of "
                f"{raw.detector_spacing * factor:g}, but the scanner is {beam}. Correct the geometry, or use its scans."
            )


def _angle_error(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.abs((a - b + math.pi) % math.tau - math.pi)


def read_matching(path: PathLike, geometry: Geometry, options: ReadOptions) -> Measurements:
    """Read a scan that must come from this scanner. Its views may start at another angle."""
    found = read_measurements(path, options, geometry.sinogram_shape)
    views, cells = geometry.sinogram_shape
    if found.sinogram.shape[1:] != (views, cells):
        raise InputError(
            f"{path} has {found.sinogram.shape[1]} views of {found.sinogram.shape[2]} cells, but the scanner has "
            f"{views} of "
            f"{cells}. For a denser scan, use `bin`, or cut the views out: `predict --cut`, or DenseScansDataModule."
        )
    if isinstance(geometry, Beam):
        _check_lengths(path, found, options.bin, geometry)
        if found.angles is not None:
            known = geometry.angles.numpy()
            wrong = np.flatnonzero(_angle_error(found.angles - found.angles[0], known - known[0]) > _ANGLE_TOLERANCE)
            if len(wrong):
                stated, wanted = (math.degrees(angles[wrong[0]] - angles[0]) for angles in (found.angles, known))
                raise InputError(
                    f"{path}: view {wrong[0]} is {stated:g}° after the first, but {wanted:g}° in the scanner. "
                    "Use its scans."
                )
    return found


def read_cuts(path: PathLike, geometry: Geometry, options: ReadOptions) -> tuple[Measurements, np.ndarray]:
    """Read a dense scan, binned to this scanner's cells.

    Returns:
        The scan, and the indices of the scanner's views for every starting angle that has them all, ``(cuts, views)``.
    """
    if not isinstance(geometry, Beam):
        raise InputError("Views can be cut only for a ParallelBeam or FanBeam.")
    found = read_measurements(path, options)
    assert found.angles is not None
    factor, rest = divmod(found.sinogram.shape[-1], geometry.n_detectors)
    if rest:
        raise InputError(
            f"{path} has {found.sinogram.shape[-1]} cells, which do not bin evenly to the scanner's "
            f"{geometry.n_detectors}. "
            "Change n_detectors, or set `bin`."
        )
    _check_lengths(path, found, factor * options.bin, geometry)
    found.sinogram = bin_cells(found.sinogram, factor)

    # An angle that was measured twice, as 0° and 360° are, is used once.
    ticks = np.round(found.angles / math.tau * 360_000).astype(int) % 360_000
    _, by_angle = np.unique(ticks, return_index=True)
    angles, relative = ticks[by_angle] * math.tau / 360_000, (geometry.angles - geometry.angles[0]).numpy()
    wanted = (found.angles[np.sort(by_angle), None] + relative) % math.tau
    above = np.searchsorted(angles, wanted)
    candidates = np.stack([above - 1, above % len(angles)])
    error = _angle_error(angles[candidates], wanted)
    views = by_angle[np.take_along_axis(candidates, error.argmin(0)[None], 0)[0]][
        (error.min(0) <= _ANGLE_TOLERANCE).all(1)
    ]
    if not len(views):
        raise InputError(
            f"{Path(path)} has no set of views spaced like those of {geometry}. Choose angles that the scan holds."
        )
    return found, views
