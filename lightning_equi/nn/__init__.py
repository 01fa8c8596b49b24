"""Message-passing convolutions, their kernels, and blocks of them."""

from lightning_equi.nn.blocks import ResidualBlock, Transition
from lightning_equi.nn.conv import GroupConv
from lightning_equi.nn.kernel import KernelBasis, SineMlp

__all__ = ["GroupConv", "KernelBasis", "ResidualBlock", "SineMlp", "Transition"]
