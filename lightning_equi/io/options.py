"""What the user can say about a scan file."""

from dataclasses import dataclass
from typing import Literal


@dataclass(kw_only=True)
class ReadOptions:
    """How to read the measurements. Each option overrides what the file states.

    Args:
        slices: The detector rows to read, counted from 0: a number, or "start:stop" or "start:stop:step".
        bin: Average this many neighbouring cells into one. Cells left over at the end are dropped.
        key: The array or NeXus entry with the measurements, if the file has several.
        axes: The array's axes in order, such as "view,detector" or "row,view,detector".
        angles_deg: View angles in degrees, or a text file of them.
        angles_rad: View angles in radians, or a text file of them.
        angle_unit: The unit of the file's own angles.
        flat: Counts with nothing in the beam: a file, a folder of TIFF files, or one number.
        dark: Counts with the beam off, given like flat.
        values: What the numbers are, if there are no flats.
        scale: Multiplies the line integrals.
    """

    slices: int | str | None = None
    bin: int = 1
    key: str | None = None
    axes: str | None = None
    angles_deg: list[float] | str | None = None
    angles_rad: list[float] | str | None = None
    angle_unit: Literal["deg", "rad"] | None = None
    flat: float | str | None = None
    dark: float | str | None = None
    values: Literal["line_integrals", "transmission"] | None = None
    scale: float = 1.0


@dataclass(kw_only=True)
class ScanOptions(ReadOptions):
    """How to read the measurements, and the scanner where the file does not state it.

    Args:
        detector_spacing: Pitch of the cells before binning. Without it, lengths are in cells.
        source_distance: From the rotation axis to the source. It makes the beam a fan.
        detector_distance: From the rotation axis to the detector.
        axis: The column on which the rotation axis falls, counted from 0 before binning. Estimated if not given.
        image_size: Pixels per side of the image. By default a pixel is as wide as a cell is at the axis.
    """

    detector_spacing: float | None = None
    source_distance: float | None = None
    detector_distance: float | None = None
    axis: float | None = None
    image_size: int | None = None
