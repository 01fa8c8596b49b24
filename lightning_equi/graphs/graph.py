"""The graph that a convolution runs on."""

from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Data


class KnnGraph(Data):
    """A bipartite graph in which every target hears ``k`` sources. One graph serves a whole batch.

    Attributes:
        edge_index: (source, target) pairs sorted by target, ``(2, targets · k)``.
        edge_attr: Each source as seen from its target, which is what the kernel reads, ``(edges, D)``.
        edge_weight: The locality window times the quadrature weight, ``(edges,)``. For rigid targets it sums to one.
        sources: ``edge_index[0]`` as a table, ``(targets, k)``.
        by_source: The edges sorted by source, for the backward pass.
        source_ptr: Where each source starts in ``by_source``, ``(sources + 1,)``.
    """

    @classmethod
    def from_table(cls, sources: Tensor, n_sources: int, edge_attr: Tensor, window: Tensor) -> Self:
        """Build it from ``(targets, k)`` sources, ``(targets, k, D)`` attributes and ``(targets, k)`` weights."""
        if sources.min() < 0 or sources.max() >= n_sources:  # the native kernels check no index
            raise ValueError(f"Sources must be indices below {n_sources}.")
        n_targets, k = sources.shape
        pairs = torch.stack([sources.flatten(), torch.arange(n_targets).repeat_interleave(k)])
        return cls(
            edge_index=pairs,
            edge_attr=edge_attr.flatten(0, 1),
            edge_weight=(window / window.sum(1, keepdim=True).clamp_min(1e-6)).flatten(),
            sources=pairs[0].view(n_targets, k),
            by_source=pairs[0].argsort(stable=True),
            source_ptr=F.pad(pairs[0].bincount(minlength=n_sources).cumsum(0), (1, 0)),
            num_nodes=max(n_sources, n_targets),
        )

    @classmethod
    def join(cls, graphs: list[Self]) -> Self:
        """One graph with the targets of all, which must share their sources and k."""
        sources, attributes, weights = (
            torch.cat([g[key] for g in graphs]) for key in ("sources", "edge_attr", "edge_weight")
        )
        n_sources = len(graphs[0].source_ptr) - 1
        joined = cls.from_table(sources, n_sources, attributes.unflatten(0, sources.shape), weights.view(sources.shape))
        joined.edge_weight = weights
        return joined

    def like(self, tensor: Tensor) -> Self:
        """A copy on the tensor's device, in its precision but never below float32."""
        dtype = torch.promote_types(tensor.dtype, torch.float32)
        return self.clone().apply(
            lambda item: item.to(tensor.device, dtype) if item.is_floating_point() else item.to(tensor.device)
        )
