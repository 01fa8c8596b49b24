"""Collecting results from all ranks."""

from typing import Any, TypeVar

import torch.distributed as dist

T = TypeVar("T")


def gather_objects(item: T) -> list[T]:
    """Every rank's item, in rank order. All ranks must call this."""
    if not (dist.is_available() and dist.is_initialized()):
        return [item]
    items: list[Any] = [None] * dist.get_world_size()
    dist.all_gather_object(items, item)
    return items
