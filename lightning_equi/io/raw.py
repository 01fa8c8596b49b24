"""What a file states, before anything is inferred from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lightning_equi.errors import InputError

AngleUnit = Literal["deg", "rad"]
_ANGLE_UNITS: dict[str, AngleUnit] = {"deg": "deg", "degree": "deg", "°": "deg", "rad": "rad", "radian": "rad"}


@dataclass
class RawScan:
    """Arrays may be lazy: they need ``shape``, ``dtype`` and indexing by slices. ``None`` means not stated."""

    format: str
    data: Any
    #: Each of "view", "row" and "detector" that the data has, in its order.
    axes: tuple[str, ...] | None = None
    #: Frames with the data's axes, or single frames.
    flat: Any = None
    dark: Any = None
    #: For each frame of the data: 0 projection, 1 flat, 2 dark, 3 invalid.
    image_key: np.ndarray | None = None
    is_line_integrals: bool = False
    angles: np.ndarray | None = None
    angle_unit: AngleUnit | None = None
    length_unit: str | None = None
    detector_spacing: float | None = None
    source_distance: float | None = None
    detector_distance: float | None = None
    image_side: int | None = None
    notes: list[str] = field(default_factory=list)


def angle_unit(name: str) -> AngleUnit | None:
    """The unit that a file's attribute names, if any."""
    return _ANGLE_UNITS.get(name.strip().lower().removesuffix("s"))


def from_variables(path: Path, format: str, variables: Mapping[str, Any], key: str | None) -> RawScan:
    """Pick the data and the angles from a file of named arrays that follows no standard."""
    arrays = {name: value for name, value in variables.items() if hasattr(value, "shape") and value.dtype.kind in "fiu"}
    by_name = {name.lower().rpartition("/")[2]: value for name, value in arrays.items()}
    lists = {
        name: v
        for name, v in by_name.items()
        if sum(n > 1 for n in v.shape) <= 1 and ("angle" in name or "theta" in name)
    }
    fields = {"flat": by_name.get("flat"), "dark": by_name.get("dark")}
    frames = [
        name
        for name, value in arrays.items()
        if sum(n > 1 for n in value.shape) > 1 and not any(value is other for other in fields.values())
    ]
    named = [name for name in frames if name.lower().rpartition("/")[2] in ("sinogram", "sinograms")]
    choices = [name for name in arrays if name.strip("/") == key.strip("/")] if key else named or frames
    if len(choices) != 1:
        shapes = ", ".join(f"{name} {tuple(value.shape)}" for name, value in list(arrays.items())[:20]) or "no arrays"
        raise InputError(f"{path} holds {shapes}. Name the one with the measurements as `key`.")
    raw = RawScan(
        format,
        arrays[choices[0]],
        flat=fields["flat"],
        dark=fields["dark"],
        notes=[f"measurements from {choices[0]!r}"],
    )
    if len(lists) == 1:
        [(name, values)] = lists.items()
        raw.angles = np.asarray(values, float).ravel()
        raw.angle_unit = angle_unit(name.removeprefix("angles_"))
    return raw
