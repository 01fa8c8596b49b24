"""Which reader opens which file."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import h5py
import numpy as np

from lightning_equi.errors import InputError
from lightning_equi.io import arrays, tiff
from lightning_equi.io.hdf5 import open_hdf5
from lightning_equi.io.matlab import open_matlab
from lightning_equi.io.raw import RawScan, from_variables

SUFFIXES = (*arrays.SUFFIXES, *tiff.SUFFIXES, ".mat", ".h5", ".hdf5", ".hdf", ".nxs", ".nx")


@contextmanager
def open_scan(path: Path, key: str | None = None) -> Iterator[RawScan]:
    """Open a scan of any supported format. Its lazy arrays can be read until the block ends."""
    suffix = path.suffix.lower()
    with arrays.reading(path), ExitStack() as stack:
        if path.is_dir() or suffix in tiff.SUFFIXES:
            yield tiff.open_tiff(path)
        elif suffix == ".npy":
            yield RawScan("NumPy", np.load(path, mmap_mode="r"))
        elif suffix == ".npz":
            yield from_variables(
                path, "NumPy", {name: arrays.load_array(path, name) for name in arrays.array_names(path)}, key
            )
        elif suffix == ".mat":
            yield open_matlab(path, stack.enter_context(h5py.File(path)) if h5py.is_hdf5(path) else None, key)
        elif suffix in SUFFIXES or h5py.is_hdf5(path):
            yield open_hdf5(path, stack.enter_context(h5py.File(path)), key)
        else:
            raise InputError(
                f"{path} is not a known kind of scan. Give a folder of TIFF files, or one of {', '.join(SUFFIXES)}."
            )
