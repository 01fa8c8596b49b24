"""Reconstructions as TIFF or PNG files."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import tifffile
from matplotlib.image import imsave

from lightning_equi.errors import InputError
from lightning_equi.files import atomic
from lightning_equi.io.tiff import SUFFIXES


def check_format(path: Path, n_images: int) -> None:
    """Refuse a file type that cannot hold the images."""
    if path.suffix.lower() not in (*SUFFIXES, ".png"):
        raise InputError(f"{path}: images are written as .tif or .png. Change the extension.")
    if path.suffix.lower() == ".png" and n_images > 1:
        raise InputError(
            f"A PNG file holds one image, but there are {n_images} slices. Choose one with --slices, or write a .tif."
        )


def write_images(path: Path, images: Iterable[np.ndarray], shape: tuple[int, int, int]) -> None:
    """Write slices as they come: TIFF keeps float32 values, and PNG spans the 0.5th to the 99.5th percentile."""
    check_format(path, shape[0])
    with atomic(path) as partial:
        if path.suffix.lower() == ".png":
            [image] = images
            low, high = np.percentile(image, [0.5, 99.5])
            imsave(partial, image, cmap="gray", vmin=low, vmax=high, format="png")
        else:
            stack = shape[1:] if shape[0] == 1 else shape
            tifffile.imwrite(
                partial,
                iter(images),
                shape=stack,
                dtype=np.float32,
                photometric="minisblack",
                bigtiff=math.prod(shape) > 1e9,
            )
