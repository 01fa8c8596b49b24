"""One split of a data set."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.utils.data import Dataset

from lightning_equi.operators import Noise
from lightning_equi.seeds import derive_seed

#: An epoch, and the indices of one batch.
BatchKey = tuple[int, list[int]]


@dataclass
class Samples(Dataset[tuple[Tensor, Tensor]]):
    """Sinograms and targets in memory. Noise depends on (seed, epoch, index) alone, not on workers, ranks or batches.

    Attributes:
        sinograms: ``(N, 1, views, detectors)``.
        targets: Class indices ``(N,)``, or values ``(N, outputs)``.
        names: What to call each sample in a table of predictions.
        noise: Added when a sample is read.
        fresh_noise: Draw the noise anew in each epoch.
        seed: Of the noise.
    """

    sinograms: Tensor
    targets: Tensor
    names: list[str] | None = None
    noise: Noise | None = None
    fresh_noise: bool = False
    seed: int = 0

    def __len__(self) -> int:
        return len(self.targets)

    def clean(self, epoch: int, indices: list[int]) -> tuple[Tensor, Tensor]:
        """A copy of one batch, before noise."""
        return self.sinograms[indices], self.targets[indices]

    def __getitem__(self, key: int | BatchKey) -> tuple[Tensor, Tensor]:
        if not isinstance(key, tuple):
            sinograms, targets = self[0, [range(len(self))[key]]]
            return sinograms[0], targets[0]
        epoch, indices = key
        sinograms, targets = self.clean(epoch, indices)
        if self.noise is not None:
            generator = torch.Generator()
            for sinogram, index in zip(sinograms, indices, strict=True):
                generator.manual_seed(derive_seed(self.seed, epoch if self.fresh_noise else 0, index))
                sinogram.copy_(self.noise(sinogram, generator))
        return sinograms, targets
