"""The learned basis functions of a kernel."""

import math

import torch
from torch import Tensor, nn

from lightning_equi.graphs import KnnGraph


class KernelBasis(nn.Module):
    """``kernel_m(edge) = window(edge) · mlp_m(edge_attr)``. On the CPU, prediction reuses the values.

    Args:
        mlp: Maps ``(edges, D)`` to ``(edges, n_basis)``.
    """

    def __init__(self, mlp: nn.Module) -> None:
        super().__init__()
        self.mlp = mlp
        self._cached: tuple[KnnGraph, list[Tensor], Tensor] | None = None

    def _evaluate(self, graph: KnnGraph) -> Tensor:
        attributes = graph.edge_attr
        with torch.autocast(attributes.device.type, enabled=False):  # bfloat16 cannot tell near neighbours apart
            return self.mlp(attributes.to(next(self.mlp.parameters()).dtype)) * graph.edge_weight[:, None]

    def forward(self, graph: KnnGraph) -> Tensor:
        """The basis values, ``(edges, n_basis)``."""
        if self.training or torch.is_grad_enabled() or torch.compiler.is_compiling() or not graph.edge_attr.is_cpu:
            return self._evaluate(graph)
        # Version counters miss fused optimisers and writes to .data, so the few weights are compared.
        state, cached = [*self.mlp.parameters(), *self.mlp.buffers()], self._cached
        if cached is None or cached[0] is not graph or not all(map(torch.equal, state, cached[1])):
            self._cached = cached = graph, [tensor.clone() for tensor in state], self._evaluate(graph)
        return cached[2]


class SineMlp(nn.Module):
    """One hidden layer of waves, about as long as a neighbourhood is wide, so that kernels start out varied."""

    def __init__(self, in_features: int, out_features: int, hidden: int = 32) -> None:
        super().__init__()
        self.waves, self.mix = nn.Linear(in_features, hidden), nn.Linear(hidden, out_features)
        nn.init.normal_(self.waves.weight)
        nn.init.uniform_(self.waves.bias, -math.pi, math.pi)
        nn.init.orthogonal_(self.mix.weight, gain=2)

    def forward(self, x: Tensor) -> Tensor:
        """``(edges, in)`` to ``(edges, out)``."""
        return self.mix(self.waves(2.8 * x).sin())
