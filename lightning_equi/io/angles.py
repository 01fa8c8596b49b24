"""Lists of view angles."""

import re

import numpy as np

from lightning_equi.errors import InputError
from lightning_equi.files import PathLike
from lightning_equi.io.text import Cell, find_table, is_number, parse_numbers, read_text


def _is_angle(name: str) -> bool:
    return (
        re.fullmatch(r"((rotation|view)[ _])?(angles?|theta)([ _]*[(\[]?(deg|degrees?|rad|radians?|°)[)\]]?)?", name)
        is not None
    )


def _split(line: str, commas_separate: bool) -> list[str]:
    separators = r"[\s;|,]+" if commas_separate else r"[\s;|]+|,(?!\d)"
    return [token for token in re.split(separators, re.sub(r'[°"\[\]]', "", line.partition("#")[0])) if token]


def read_angles(path: PathLike) -> np.ndarray:
    """Angles, one a line, all on one line, or in a column named ``angle`` or ``theta``. The unit is not read."""
    file, text = read_text(path)
    table = find_table(text, str(file), _is_angle) or {}
    if column := next((cells for name, cells in table.items() if _is_angle(name)), None):
        return np.array(parse_numbers([Cell(line, angle.rstrip("°")) for line, angle in column], str(file)))

    commas_separate = re.search(r"\d,-?\d+,-?\d|\.\d*,-?\d|\d,-?\d+\.", text) is not None
    rows = [(line, _split(content, commas_separate)) for line, content in enumerate(text.splitlines(), 1)]
    first = next((index for index, (_, row) in enumerate(rows) if row and all(map(is_number, row))), None)
    if first is None:
        raise InputError(f"{file} holds no angles. Write one number on each line.")
    heading = next((" ".join(row) for _, row in reversed(rows[:first]) if row), "")
    if heading.casefold() in ("view", "index", "frame", "time"):
        raise InputError(f"{file} has a column {heading!r}, but none of angles. Call that one 'angle'.")
    rows = [(line, row) for line, row in rows[first:] if row]
    cells = [Cell(line, token) for line, row in rows for token in row]
    angles = parse_numbers(cells, str(file))
    before_comma = [cell.text.partition(",")[0] for cell in cells if "," in cell.text]
    numbered = len(cells) > 1 and any(before_comma == [str(i + start) for i in range(len(cells))] for start in (0, 1))
    if len(rows) > 1 and (numbered or len(cells) > len(rows)):
        raise InputError(
            f"{file}, line {rows[0][0]}: this may be a table of several columns. "
            "Add a header that calls one of them 'angle', or write one angle a line with a decimal point."
        )
    return np.array(angles)
