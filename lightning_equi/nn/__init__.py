"""Message-passing convolutions, their kernels, and blocks of them."""

from lightning_equi.nn.conv import GroupConv

__all__ = ["GroupConv"]
