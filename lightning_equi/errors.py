"""Errors that the user can fix, and the argument checks that raise them."""

import math
from numbers import Integral, Real


class InputError(ValueError):
    """Bad data, arguments or files. The message names the cause and the remedy."""


class MissingFileError(InputError, FileNotFoundError):
    """A path that the user gave does not exist."""


class BackendError(InputError, RuntimeError):
    """A tomography backend is not installed, or cannot run this job on this machine."""


def check_count(name: str, value: object, least: int = 1, most: int | None = None) -> int:
    """Return ``value`` as an int within the bounds, or raise."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if most is not None and int(value) > most:
        raise InputError(f"{name} is {int(value):,}, above the limit of {most:,}. Reduce it, or bin the data.")
    return int(value)


def check_number(name: str, value: object, *, above: float = -math.inf, least: float = -math.inf) -> float:
    """Return ``value`` as a finite float within the bound, or raise."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and number > above and number >= least):
        bound = f" above {above:g}" if above > -math.inf else f" of at least {least:g}" if least > -math.inf else ""
        raise InputError(f"{name} must be a finite number{bound}, not {value!r}.")
    return number
