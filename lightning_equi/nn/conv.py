"""The generalised convolution."""

import torch
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing

from lightning_equi.graphs import KnnGraph
from lightning_equi.nn.aggregate import aggregate


class GroupConv(MessagePassing):
    """``out(g) = bias + Σ_v Σ_m kernel_m(g⁻¹·v) · x(v) W_m``, over the neighbours ``v`` of each target ``g``.

    The graph decides whether this convolves lines, lifts them to the group, or convolves on the group.
    Setting ``fuse = False`` sends one message an edge, which is slow and gives the same result.

    Args:
        in_channels: Features of a source.
        out_channels: Features of a target.
        n_basis: Basis functions of the kernel.
    """

    def __init__(self, in_channels: int, out_channels: int, n_basis: int) -> None:
        super().__init__(aggr="sum", node_dim=0)
        self.in_channels, self.out_channels = in_channels, out_channels
        self.weight = nn.Parameter(torch.empty(in_channels, n_basis, out_channels))
        self.bias = nn.Parameter(torch.empty(out_channels))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw weights that keep the features' variance."""
        nn.init.normal_(self.weight, std=(self.weight.shape[0] * self.weight.shape[1]) ** -0.5)
        nn.init.zeros_(self.bias)

    def forward(self, x: Tensor, graph: KnnGraph, kernel: Tensor) -> Tensor:
        """``(sources, batch, in)`` to ``(targets, batch, out)``, given the basis values ``(edges, n_basis)``."""
        # propagate() fuses only for an EdgeIndex, which works neither under torch.compile nor in inference mode.
        if self.fuse and not self.explain:
            return self.message_and_aggregate(graph, x, kernel) + self.bias
        size = len(x), len(graph.sources)
        return self.propagate(graph.edge_index, size, x=(x, None), kernel=kernel) + self.bias

    def message(self, x_j: Tensor, kernel: Tensor) -> Tensor:
        """The formula, edge by edge."""
        return torch.einsum("ebc,em,cmo->ebo", x_j, kernel, self.weight)

    def message_and_aggregate(self, graph: KnnGraph, x: Tensor, kernel: Tensor) -> Tensor:
        """The formula, with nothing stored per edge."""
        return aggregate(x, kernel, self.weight, graph)

    def _set_jittable_templates(self, raise_on_error: bool = False) -> None:
        """PyG would generate TorchScript code here, and leave it in the temporary folder."""
