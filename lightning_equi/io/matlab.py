"""MATLAB files, v5 and v7.3, and the structs of the Helsinki tomography datasets."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io

from lightning_equi.errors import InputError
from lightning_equi.io.hdf5 import members
from lightning_equi.io.raw import RawScan, from_variables


class _Transposed:
    """A v7.3 array in MATLAB's axis order, which is the reverse of HDF5's."""

    def __init__(self, dataset: h5py.Dataset) -> None:
        self.dataset, self.shape, self.dtype = dataset, dataset.shape[::-1], dataset.dtype

    def __getitem__(self, index: tuple[slice, ...]) -> np.ndarray:
        return self.dataset[index[::-1]].T

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[()], dtype)


def _v73(file: h5py.File) -> Iterator[tuple[str, Any]]:
    for name, item in members(file):
        if isinstance(item, h5py.Dataset) and not name.startswith("#"):
            is_text = item.attrs.get("MATLAB_class") in (b"char", "char")
            yield name, "".join(map(chr, item[()].ravel())) if is_text else _Transposed(item)


def _fields(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name}/")
        else:
            yield prefix + name, value


def _helsinki(path: Path, variables: dict[str, Any], struct: str) -> RawScan:
    """``geometryType`` says "Cone" even for one slice, and ``pixelSize`` is from before binning."""

    def number(name: str) -> float:
        if f"{struct}/parameters/{name}" not in variables:
            raise InputError(
                f"{path}: {struct}.parameters has no {name}. "
                f"Pass key='{struct}/sinogram' and give the geometry yourself."
            )
        return float(np.asarray(variables[f"{struct}/parameters/{name}"]).item())

    data = variables[f"{struct}/sinogram"]
    source = number("distanceSourceOrigin")
    return RawScan(
        "MATLAB, Helsinki struct",
        data,
        axes=("view", "detector") if len(data.shape) == 2 else None,
        is_line_integrals=True,
        angles=np.asarray(variables[f"{struct}/parameters/angles"], float).ravel(),
        angle_unit="deg",
        length_unit=variables.get(f"{struct}/parameters/distanceUnit", "mm"),
        detector_spacing=number("pixelSizePost"),
        source_distance=source,
        detector_distance=number("distanceSourceDetector") - source,
        image_side=512 if data.shape[-1] == 560 else None,  # the grid of the challenge's reference images
    )


def open_matlab(path: Path, file: h5py.File | None, key: str | None) -> RawScan:
    """Read a v5 file, or the layout of an open v7.3 file."""
    try:
        variables = dict(_fields(scipy.io.loadmat(path, simplify_cells=True)) if file is None else _v73(file))
    except (scipy.io.matlab.MatReadError, IndexError, TypeError) as error:
        raise ValueError(error) from error
    structs = [name.removesuffix("/parameters/angles") for name in variables if name.endswith("/parameters/angles")]
    structs = [name for name in structs if f"{name}/sinogram" in variables and key in (None, name)]
    if len(structs) == 1:
        return _helsinki(path, variables, structs[0])
    return from_variables(path, "MATLAB", variables, key and key.replace(".", "/"))
