"""NumPy files, whole or a few scans at a time."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from lightning_equi.errors import InputError
from lightning_equi.files import PathLike, existing

SUFFIXES = (".npy", ".npz")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a library's complaint about a damaged file into one that names the file."""
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} cannot be read ({error}). Check that it is complete and of the type its name says."
        ) from error


def array_names(path: PathLike) -> dict[str, str]:
    """The arrays of an ``.npz`` file by their lower-case names. An ``.npy`` file has none."""
    file = existing(path)
    if file.suffix.lower() not in SUFFIXES:
        raise InputError(
            f"{file} is not an .npy or .npz file. For scanners' files and label tables, use ScansDataModule."
        )
    if file.suffix.lower() == ".npy":
        return {}
    with reading(file), zipfile.ZipFile(file) as archive:
        return {name.removesuffix(".npy").lower(): name for name in archive.namelist()}


def stream_array(
    path: PathLike, name: str, chunk_bytes: float = math.inf
) -> Iterator[tuple[tuple[int, ...], np.ndarray]]:
    """Yield the full shape and the next rows of an ``.npy`` file, or of the array ``name`` in an ``.npz`` file.

    Arrays of up to two axes come whole. A memory map would not do: it cannot see into an archive, and the pages
    it has read stay resident.
    """
    file, names = existing(path), array_names(path)
    with reading(file), ExitStack() as stack:
        if file.suffix.lower() == ".npy":
            stream = stack.enter_context(file.open("rb"))
        elif name.lower() in names:
            stream = stack.enter_context(stack.enter_context(zipfile.ZipFile(file)).open(names[name.lower()]))  # type: ignore[arg-type]
        else:
            raise InputError(f"{file} holds {list(names)}, but no {name!r}. Save it with np.savez(..., {name}=...).")
        old = np.lib.format.read_magic(stream) == (1, 0)
        shape, fortran, dtype = (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(
            stream
        )
        if dtype.hasobject:
            raise InputError(
                f"{file} holds Python objects, which are unsafe to load. Save it with .astype(float) or .astype(str)."
            )
        row_bytes = math.prod(shape[1:]) * dtype.itemsize
        if fortran or len(shape) < 3 or shape[0] * row_bytes <= chunk_bytes:
            stream.seek(0)
            yield shape, np.lib.format.read_array(stream)
            return
        step = max(1, int(chunk_bytes // row_bytes))
        for start in range(0, shape[0], step):
            count = min(step, shape[0] - start)
            yield shape, np.frombuffer(stream.read(count * row_bytes), dtype).reshape(count, *shape[1:])


def load_array(path: PathLike, name: str) -> np.ndarray:
    """An ``.npy`` file, or the array ``name`` in an ``.npz`` file."""
    [(_, array)] = stream_array(path, name)
    return array
