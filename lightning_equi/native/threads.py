"""Run GIL-free kernels on as many threads as torch uses."""

import ctypes
import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


@functools.cache
def _openmp_parallel() -> Any:
    """Entry point of the OpenMP runtime that torch is linked to, if it has the GNU interface."""
    return getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)


def thread_count(flops: float) -> int:
    """Threads worth waking for a job of this size."""
    return max(1, min(torch.get_num_threads(), int(flops / 4e6)))


def run_parts(work: Callable[[int, int, int], None], n_items: int, n_parts: int) -> None:
    """Call ``work(part, start, stop)`` concurrently on ``n_parts`` even slices of ``range(n_items)``.

    Torch's OpenMP workers spin for milliseconds after each operation, so a second pool would fight them for the
    cores. The parts therefore run on those workers wherever that is possible.
    """
    parts = iter(range(n_parts))
    errors: list[BaseException] = []

    def drain(_: object = None) -> None:
        try:
            for part in parts:
                work(part, n_items * part // n_parts, n_items * (part + 1) // n_parts)
        except BaseException as error:  # ctypes would print and drop it
            errors.append(error)

    if n_parts == 1:
        drain()
    elif parallel := _openmp_parallel():
        parallel(_CALLBACK(drain), None, torch.get_num_threads(), 0)
    else:
        with ThreadPoolExecutor(n_parts) as pool:
            list(pool.map(drain, range(n_parts)))
    if errors:
        raise errors[0]
