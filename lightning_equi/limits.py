"""Size limits, set above real use, and the memory check that refuses a request before it starts."""

import psutil

from lightning_equi.errors import InputError

MAX_IMAGE_SIDE = 16_384
MAX_RAYS = 200_000_000
MAX_NETWORK_RAYS = 4_000_000
MAX_POINTS = 1_000_000


def check_memory(what: str, n_bytes: float, remedy: str) -> None:
    """Refuse a job whose estimate exceeds this machine's memory."""
    total = psutil.virtual_memory().total
    if n_bytes > total:
        raise InputError(
            f"{what} needs about {n_bytes / 1e9:,.1f} GB, but this machine has {total / 1e9:.1f} GB. {remedy}"
        )
