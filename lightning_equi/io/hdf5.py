"""Data Exchange and NeXus files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from lightning_equi.errors import InputError, MissingFileError
from lightning_equi.io.raw import RawScan, angle_unit, from_variables

_MILLIMETRES = {
    "m": 1e3,
    "cm": 10.0,
    "mm": 1.0,
    "um": 1e-3,
    "µm": 1e-3,
    "μm": 1e-3,
    "micron": 1e-3,
    "microns": 1e-3,
    "nm": 1e-6,
}
_EXCHANGE_AXES = {"theta": "view", "y": "row", "x": "detector"}


def _text(value: Any) -> str:
    item = np.ravel(value)[0] if np.size(value) else ""
    return item.decode(errors="replace") if isinstance(item, bytes) else str(item)


def members(group: h5py.Group, depth: int = 5) -> Iterator[tuple[str, Any]]:
    """Everything below a group, by relative path, through links too. Broken links are passed over."""
    for name in group:
        if (item := group.get(name)) is not None:
            yield name, item
            if isinstance(item, h5py.Group) and depth > 1:
                yield from ((f"{name}/{below}", child) for below, child in members(item, depth - 1))


def _frames(path: Path, group: h5py.Group, name: str) -> h5py.Dataset:
    """HDF5 reads a virtual dataset whose source is absent as zeros, so the sources are checked here."""
    data, link = group.get(name), group.get(name, getlink=True)
    if isinstance(link, h5py.SoftLink) and data is None:
        link = group.get(link.path, getlink=True)
    missing = [getattr(link, "filename", f"{group.name}/{name}")] if data is None else []
    if data is not None and data.is_virtual:
        folder = Path(data.file.filename).parent
        sources = {source.file_name for source in data.virtual_sources()} - {"."}
        missing = sorted(s for s in sources if not ((folder / s).exists() or (folder / Path(s).name).exists()))
    if missing:
        raise MissingFileError(
            f"{path}: its frames are in {missing[0]}, which is missing. Put that file beside this one."
        )
    return data


def _millimetres(item: Any) -> float | None:
    """A length, if it is a single number with a known unit."""
    if not isinstance(item, h5py.Dataset) or item.dtype.kind not in "fiu" or np.unique(item[()]).size != 1:
        return None
    unit, length = _MILLIMETRES.get(_text(item.attrs.get("units", "")).lower()), abs(float(np.ravel(item[()])[0]))
    return unit * length if unit and 0 < length < np.inf else None


def _set_angles(raw: RawScan, angles: h5py.Dataset | None) -> None:
    if angles is not None:
        raw.angles = np.ravel(angles[()]).astype(float)
        raw.angle_unit = angle_unit(_text(angles.attrs.get("units", "")))


def _data_exchange(path: Path, file: h5py.File) -> RawScan:
    group = file["exchange"]
    data = _frames(path, group, "data")
    order = _text(data.attrs.get("axes", "theta:y:x")).lower().split(":")  # the standard's default order
    axes = tuple(_EXCHANGE_AXES[axis] for axis in order) if set(order) <= set(_EXCHANGE_AXES) else None
    flat, dark = (_frames(path, group, name) if name in group else None for name in ("data_white", "data_dark"))
    raw = RawScan("Data Exchange", data, axes if len(order) == data.ndim else None, flat, dark)
    _set_angles(raw, group.get("theta"))
    # The format's own reader takes degrees, but a range this short could as well be radians.
    if raw.angles is not None and "units" not in group["theta"].attrs and np.ptp(raw.angles) > 4 * np.pi:
        raw.angle_unit = "deg"
    if spacing := _millimetres(file.get("measurement/instrument/detector/actual_pixel_size_x")):
        raw.detector_spacing, raw.length_unit = spacing, "mm"
    return raw


def _nexus_angles(items: dict[str, Any], entry: str, n_frames: int) -> h5py.Dataset | None:
    """NXtomo's ``rotation_angle``, or else the only list beside the frames that is named like an angle."""
    lists = {name: item for name, item in items.items() if isinstance(item, h5py.Dataset) and item.shape == (n_frames,)}
    standard = [item for name, item in lists.items() if name.startswith(entry) and name.endswith("/rotation_angle")]
    beside_frames = [
        item
        for name, item in lists.items()
        if any(word in name.rpartition("/")[2].lower() for word in ("theta", "angle"))
        and getattr(items.get(name.rpartition("/")[0] + "/data"), "ndim", 0) == 3
    ]
    return standard[0] if standard else beside_frames[0] if len(beside_frames) == 1 else None


def _nexus(path: Path, items: dict[str, Any], detectors: list[str], key: str | None) -> RawScan:
    def entry_of(name: str) -> str:
        return name.partition("/instrument/")[0]

    def has_frames(name: str) -> bool:
        return getattr(items.get(f"{name}/data"), "ndim", 0) == 3

    standard = [
        name for name in detectors if _text(items.get(f"{entry_of(name)}/definition", np.array(""))[()]) == "NXtomo"
    ]
    choices = standard or [name for name in detectors if has_frames(name)] or detectors
    if key:
        choices = [name for name in detectors if f"{name}/data".startswith(key.strip("/"))]
    if len(choices) != 1:
        raise InputError(f"{path} has frames under {', '.join(detectors)}. Name one of these as `key`.")
    detector, entry = items[choices[0]], entry_of(choices[0])
    data = _frames(path, detector, "data")
    image_key = np.ravel(detector["image_key"][()]).round().astype(int)
    if data.ndim != 3 or len(image_key) != len(data):
        raise InputError(
            f"{path}: image_key has {len(image_key)} entries, but the frames are {data.shape}. "
            "The scan may be unfinished."
        )
    raw = RawScan(
        "NXtomo" if choices[0] in standard else "NeXus", data, ("view", "row", "detector"), image_key=image_key
    )
    _set_angles(raw, _nexus_angles(items, f"{entry}/", len(data)))
    if spacing := _millimetres(detector.get("x_pixel_size")):
        raw.detector_spacing, raw.length_unit = spacing, "mm"
        source, distance = (
            _millimetres(items.get(f"{entry}/instrument/source/distance")),
            _millimetres(detector.get("distance")),
        )
        if source and distance:
            raw.source_distance, raw.detector_distance = source, distance
    return raw


def open_hdf5(path: Path, file: h5py.File, key: str | None) -> RawScan:
    """Read the layout of an open file. The frames stay on disk."""
    if isinstance(file.get("exchange"), h5py.Group) and key is None:
        return _data_exchange(path, file)
    items = dict(members(file))
    if detectors := [
        name for name, item in items.items() if isinstance(item, h5py.Group) and "image_key" in item and "data" in item
    ]:
        return _nexus(path, items, detectors, key)
    return from_variables(path, "HDF5", items, key)
