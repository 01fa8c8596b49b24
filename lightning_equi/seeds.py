"""Random streams that depend only on what they are for."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


def derive_seed(*keys: int) -> int:
    """A seed that is independent for each tuple of non-negative keys."""
    return int(np.random.SeedSequence([len(keys), *keys]).generate_state(1, np.uint64)[0])


@contextmanager
def seeded(device: torch.device, *keys: int) -> Iterator[None]:
    """Seed torch's generators for the CPU and this device, and restore them afterwards."""
    on_gpu = device.type == "cuda"
    with torch.random.fork_rng([device] if on_gpu else []):
        seed = derive_seed(*keys)
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            torch.cuda.default_generators[device.index].manual_seed(seed)
        yield
