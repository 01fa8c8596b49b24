"""Convolutions with their kernels. Each block maps ``(sources, batch, in)`` to ``(targets, batch, out)``."""

import torch.nn.functional as F
from torch import Tensor, nn

from lightning_equi.graphs import KnnGraph
from lightning_equi.nn.conv import GroupConv
from lightning_equi.nn.kernel import KernelBasis, SineMlp


class Transition(nn.Module):
    """One convolution onto other points: fewer lines, the group (lifting), or fewer elements (downsampling).

    Args:
        in_channels: Features of a source.
        out_channels: Features of a target.
        n_basis: Basis functions of the kernel.
        edge_dim: Width of the graph's ``edge_attr``.
        activate: Apply SiLU first.
    """

    def __init__(self, in_channels: int, out_channels: int, n_basis: int, edge_dim: int, activate: bool = True) -> None:
        super().__init__()
        self.kernel = KernelBasis(SineMlp(edge_dim, n_basis))
        self.conv = GroupConv(in_channels, out_channels, n_basis)
        self.activate = activate

    def forward(self, x: Tensor, graph: KnnGraph) -> Tensor:
        """The factor 2 makes up for the variance that averaging over neighbours loses."""
        return self.conv(F.silu(x) if self.activate else x, graph, 2 * self.kernel(graph))


class ResidualBlock(nn.Module):
    """``x ← x + conv(SiLU(x))``, several times. The convolutions share one basis, which is evaluated once.

    Args:
        channels: Features of a point.
        n_basis: Basis functions of the kernel.
        edge_dim: Width of the graph's ``edge_attr``.
        n_convs: Convolutions.
    """

    def __init__(self, channels: int, n_basis: int, edge_dim: int, n_convs: int) -> None:
        super().__init__()
        self.kernel = KernelBasis(SineMlp(edge_dim, n_basis))
        self.convs = nn.ModuleList(GroupConv(channels, channels, n_basis) for _ in range(n_convs))

    def forward(self, x: Tensor, graph: KnnGraph) -> Tensor:
        """The graph joins a point set to itself."""
        kernel = self.kernel(graph)
        for conv in self.convs:
            x = x + conv(F.silu(x), graph, kernel)
        return x
