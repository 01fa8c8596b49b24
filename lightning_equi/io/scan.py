"""A scan file as line integrals and a geometry."""

import math
import sys
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lightning_equi.errors import InputError, check_count, check_number
from lightning_equi.files import PathLike
from lightning_equi.geometry import Beam, FanBeam, Grid, ParallelBeam
from lightning_equi.io.axis import estimate_axis
from lightning_equi.io.measurements import Measurements, read_measurements
from lightning_equi.io.options import ScanOptions


@dataclass
class Scan:
    """What :func:`read_scan` found.

    Attributes:
        path: The file.
        sinogram: Line integrals, ``(slices, 1, views, detectors)``.
        geometry: The scanner, with an image grid.
        axis: The column of the rotation axis, before binning.
        length_unit: The unit of the geometry's lengths.
        slices: The detector rows that were read.
        n_slices: The detector rows in the file.
        format: The kind of file.
        notes: What was corrected and estimated.
    """

    path: Path
    sinogram: Tensor
    geometry: Beam
    axis: float
    length_unit: str
    slices: range
    n_slices: int
    format: str
    notes: list[str]


def _lengths(path: Path, found: Measurements, options: ScanOptions) -> tuple[float, float | None, float, str]:
    """Pitch before binning, the two distances, and their unit."""
    names = ("detector_spacing", "source_distance", "detector_distance")
    spacing, source, detector = (
        getattr(found.raw if getattr(options, name) is None else options, name) for name in names
    )
    if (source is None) != (detector is None) or (source is not None and spacing is None):
        raise InputError(f"{path}: a fan beam needs all of {', '.join(names)}, in one unit. Give the missing ones.")
    unit = "your unit" if options.detector_spacing is not None else found.raw.length_unit or "cells"
    if source is not None:
        source, detector = check_number(names[1], source, above=0), check_number(names[2], detector, least=0)
    return 1.0 if spacing is None else check_number(names[0], spacing, above=0), source, detector or 0.0, unit


def read_scan(path: PathLike, *, verbose: bool = True, **options: Any) -> Scan:
    """Read Data Exchange HDF5, NeXus, TIFF, MATLAB or NumPy data as line integrals, with their geometry.

    Args:
        path: A file, or a folder of TIFF projections.
        verbose: Print the rotation axis when it was not given.
        **options: The fields of :class:`ScanOptions`, such as ``slices``, ``bin``, ``angles_deg`` or ``axis``.
    """
    known = [field.name for field in fields(ScanOptions)]
    if unknown := sorted(set(options) - set(known)):
        raise InputError(f"read_scan has no option {unknown[0]!r}. It takes {', '.join(known)}.")
    file, given = Path(path), ScanOptions(**options)
    found = read_measurements(file, given)
    assert found.angles is not None
    spacing, source, detector, unit = _lengths(file, found, given)
    pitch, n_cells, notes = spacing * given.bin, found.sinogram.shape[-1], found.raw.notes

    if given.axis is not None:
        axis = check_number("axis", given.axis)
    else:
        estimate = estimate_axis(
            found.sinogram.mean(0), found.angles, (source + detector) / pitch if source else math.inf
        )
        if estimate is None:
            axis = (found.n_cells - 1) / 2
            notes.append(
                f"no opposite views show the rotation axis: the middle column, {axis:g}, is used unless you set `axis`"
            )
        else:
            axis = round((estimate + 0.5) * given.bin - 0.5, 2)
            notes.append(f"rotation axis estimated at column {axis:g}; the middle is {(found.n_cells - 1) / 2:g}")
        if verbose:
            print(f"{file.name}: {notes[-1]}", file=sys.stderr)

    side = found.raw.image_side or found.n_cells
    size = max(1, side // given.bin) if given.image_size is None else check_count("image_size", given.image_size)
    extent = side * spacing * (source / (source + detector) if source else 1)
    shared: dict[str, Any] = {
        "angles_deg": np.degrees(found.angles).round(9).tolist(),
        "n_detectors": n_cells,
        "detector_spacing": pitch,
        "detector_offset": ((n_cells * given.bin - 1) / 2 - axis) * spacing,
        "grid": Grid(size, min(extent, math.sqrt(2) * source) if source else extent),
    }
    geometry = (
        FanBeam(source_distance=source, detector_distance=detector, **shared) if source else ParallelBeam(**shared)
    )
    sinogram = torch.from_numpy(found.sinogram)[:, None]
    return Scan(file, sinogram, geometry, axis, unit, found.rows, found.n_rows, found.raw.format, notes)
