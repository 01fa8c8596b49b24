"""Which samples each rank reads, and when."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from torch.utils.data import DataLoader, DistributedSampler

from lightning_equi.datamodules.samples import BatchKey
from lightning_equi.seeds import derive_seed

S = TypeVar("S", bound=Sequence[Any])


def share(items: S, rank: int, world_size: int) -> S:
    """This rank's part of one step's items. Joined in rank order, the parts are the items; a part may be empty."""
    return items[-(-len(items) * rank // world_size) : -(-len(items) * (rank + 1) // world_size)]  # type: ignore[return-value]


class OrderedBatches(DistributedSampler[BatchKey]):
    """Every sample once, in order, in the same number of steps on each rank.

    Lightning leaves a ``DistributedSampler`` alone. Its own would repeat samples to even out the ranks.
    """

    def __init__(self, n_samples: int, batch_size: int, rank: int, world_size: int) -> None:
        super().__init__(range(n_samples), world_size, rank, shuffle=False)  # type: ignore[arg-type]
        self.n_samples, self.step = n_samples, batch_size * world_size

    def __len__(self) -> int:
        return math.ceil(self.n_samples / self.step)

    def __iter__(self) -> Iterator[BatchKey]:
        for start in range(0, self.n_samples, self.step):
            yield 0, list(share(range(self.n_samples)[start : start + self.step], self.rank, self.num_replicas))


class ShuffledBatches(OrderedBatches):
    """One endless series of shuffled epochs, entered at the number of batches already trained on.

    That number is in every checkpoint, so a resumed run goes on with the very next batch, even within an epoch.
    """

    def __init__(
        self, n_samples: int, batch_size: int, rank: int, world_size: int, seed: int, trained: Callable[[], int | None]
    ) -> None:
        super().__init__(n_samples, batch_size, rank, world_size)
        self.seed, self.trained, self.shuffle = seed, trained, True

    def __iter__(self) -> Iterator[BatchKey]:
        trained = self.trained()
        first = self.epoch * len(self) if trained is None else trained
        for position in range(first, first + len(self)):
            epoch, batch = divmod(position, len(self))
            if position == first or batch == 0:
                order = np.random.default_rng(derive_seed(self.seed, epoch)).permutation(self.n_samples)
            indices = order[batch * self.step : (batch + 1) * self.step].tolist()
            yield epoch, share(indices, self.rank, self.num_replicas) or indices[:1]  # every rank must take a step


class ResumableLoader(DataLoader[Any]):
    """Tells Lightning that it resumes within an epoch. Its sampler needs no state beyond the trainer's."""

    def state_dict(self) -> dict[str, Any]:
        """Nothing."""
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Nothing to restore."""
