"""The presets, which ``-c`` takes by name, and the grids of ``compare``."""

from pathlib import Path

from lightning_equi.errors import MissingFileError

_FOLDER = Path(__file__).parent


def preset_names() -> list[str]:
    """The name of every preset."""
    return sorted(file.stem for file in _FOLDER.glob("*.yaml"))


def config_files(name: str) -> list[Path]:
    """The files that ``-c name`` stands for. A preset whose first line is ``# base: other`` is read after that one."""
    if Path(name).is_file():
        return [Path(name)]
    if name not in preset_names():
        raise MissingFileError(f"{name} is neither a file nor a preset. The presets are {', '.join(preset_names())}.")
    file = _FOLDER / f"{name}.yaml"
    first = file.read_text(encoding="utf-8").partition("\n")[0]
    return [_FOLDER / f"{first.removeprefix('# base: ')}.yaml", file] if first.startswith("# base: ") else [file]


def grid_names() -> list[str]:
    """The name of every grid."""
    return sorted(file.stem for file in _FOLDER.glob("grids/*.yaml"))


def grid_file(name: str) -> Path:
    """The file that ``compare name`` stands for."""
    if not Path(name).is_file() and name not in grid_names():
        raise MissingFileError(f"{name} is neither a file nor a grid. The grids are {', '.join(grid_names())}.")
    return Path(name) if Path(name).is_file() else _FOLDER / "grids" / f"{name}.yaml"
