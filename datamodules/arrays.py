"""The user's own sinograms or images, as arrays or NumPy files."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from lightning_equi.datamodules.base import Split
from lightning_equi.datamodules.checks import as_images, as_sinograms, check_length
from lightning_equi.datamodules.labelled import LabelledDataModule, subset
from lightning_equi.datamodules.samples import Samples
from lightning_equi.errors import InputError
from lightning_equi.io.arrays import array_names, load_array
from lightning_equi.operators import RayTransform

Source = str | Path | np.ndarray | Tensor


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _array(source: Any, name: str) -> np.ndarray:
    if _is_path(source):
        return load_array(source, name)
    return source.numpy(force=True) if isinstance(source, Tensor) else np.asarray(source)


class _FromArrays(LabelledDataModule):
    """Inputs with targets, objects and names that may lie in the same ``.npz`` file."""

    key: str
    sources: dict[Split, dict[str, Any]]

    def measure(self, inputs: np.ndarray, source: str) -> Tensor:
        return as_sinograms(inputs, self.operator.geometry, source)

    def read(self, split: Split) -> dict[Split, Samples]:
        given = self.sources["test" if split == "test" else "train"]
        inputs = given[self.key]
        if inputs is None:
            raise InputError(f"There are no {split} data. Set {'test_' * (split == 'test')}{self.key}.")
        source, stored = (str(inputs), array_names(inputs)) if _is_path(inputs) else (self.key, {})
        sinograms = self.measure(_array(inputs, self.key), source)

        def column(name: str) -> np.ndarray | None:
            own = given.get(name)
            if own is None and name not in stored:
                return None
            array = _array(inputs if own is None else own, name)
            check_length(array, len(sinograms), name, str(own) if _is_path(own) else source)
            return array

        targets, objects, names = column("targets"), column("objects"), column("names")
        if targets is None:
            raise InputError(
                f"{source} comes with no targets. "
                f"Give them, or save both with np.savez(file, {self.key}=..., targets=...)."
            )
        labels = [f"{source}[{i}]" for i in range(len(sinograms))] if names is None else names.astype(str).tolist()
        samples = Samples(sinograms, self.encode(targets, len(sinograms), source), labels)
        if split == "test":
            return {"test": samples}
        held = self.held_out(samples, np.arange(len(samples)) if objects is None else objects.ravel())
        return {"train": subset(samples, ~held), "val": subset(samples, held)}


class ArrayDataModule(_FromArrays):
    """Sinograms with class names, class indices or values. Each argument is an array, or an ``.npy`` or ``.npz`` file.

    Args:
        operator: The scanner that made the sinograms.
        sinograms: Line integrals, ``(N, views, detectors)``. An ``.npz`` file may also hold the next two.
        targets: ``(N,)`` or ``(N, outputs)``.
        objects: For each scan, the object that it shows. Scans of one object stay on one side of the split.
        test_sinograms: For ``test`` and ``predict``.
        test_targets: Their targets.
    """

    key = "sinograms"

    def __init__(
        self,
        operator: RayTransform,
        sinograms: Source | None = None,
        targets: Source | None = None,
        objects: Source | None = None,
        test_sinograms: Source | None = None,
        test_targets: Source | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(operator, **kwargs)
        self.sources = {
            "train": {"sinograms": sinograms, "targets": targets, "objects": objects},
            "test": {"sinograms": test_sinograms, "targets": test_targets},
        }


class ImageDataModule(_FromArrays):
    """Images, projected through the scanner. Arguments are given as to :class:`ArrayDataModule`.

    Args:
        operator: The scanner, and the backend that projects.
        images: Attenuation per unit length on the operator's grid, ``(N, rows, columns)``.
        targets: ``(N,)`` or ``(N, outputs)``.
        objects: For each image, the object that it shows.
        test_images: For ``test`` and ``predict``.
        test_targets: Their targets.
    """

    key = "images"

    def __init__(
        self,
        operator: RayTransform,
        images: Source | None = None,
        targets: Source | None = None,
        objects: Source | None = None,
        test_images: Source | None = None,
        test_targets: Source | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(operator, **kwargs)
        self.sources = {
            "train": {"images": images, "targets": targets, "objects": objects},
            "test": {"images": test_images, "targets": test_targets},
        }

    def measure(self, inputs: np.ndarray, source: str) -> Tensor:
        """Project the images."""
        return self.project(as_images(inputs, self.operator.geometry.grid, source))
