"""Convolutions on p4, the group of whole-pixel shifts and quarter turns (Cohen and Welling, 2016).

Features are ``(batch, channels · 4, rows, columns)``, with the four turns of each channel side by side.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class P4Conv(nn.Module):
    """A convolution with each filter in its four turns, then batch normalisation that the turns share.

    Args:
        in_channels: Channels of the input.
        out_channels: Channels of the output.
        size: Side of a filter, an odd number.
        lift: The input is a plain image.
    """

    def __init__(self, in_channels: int, out_channels: int, size: int = 3, lift: bool = False) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(out_channels, in_channels, 1 if lift else 4, size, size))
        nn.init.kaiming_normal_(self.weight)
        self.norm = nn.BatchNorm2d(out_channels)

    def forward(self, x: Tensor) -> Tensor:
        """The image keeps its size."""
        filters = torch.stack([self.weight.rot90(turn, (3, 4)).roll(turn, 2) for turn in range(4)], 1)
        x = F.conv2d(x, filters.flatten(0, 1).flatten(1, 2), padding=self.weight.shape[-1] // 2)
        return self.norm(x.unflatten(1, (-1, 4)).flatten(2, 3)).reshape(x.shape)


class P4Block(nn.Module):
    """A basic ResNet block. It halves the image by averaging, as a stride would break the symmetry at even sizes."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.first, self.second = P4Conv(in_channels, out_channels), P4Conv(out_channels, out_channels)
        self.shortcut = None if in_channels == out_channels else P4Conv(in_channels, out_channels, size=1)

    def forward(self, x: Tensor) -> Tensor:
        """A block that changes the channels also halves the image."""
        if self.shortcut is not None:
            x = F.adaptive_avg_pool2d(x, ((x.shape[2] + 1) // 2, (x.shape[3] + 1) // 2))
        return F.relu(self.second(F.relu(self.first(x))) + (x if self.shortcut is None else self.shortcut(x)))
