"""The layers on the group that the default network and the Lie-group baseline share."""

import itertools
import math

import torch.nn.functional as F
from torch import Tensor, nn

from lightning_equi.graphs import KnnGraph, Sites, even_points, group_graph
from lightning_equi.groups import turns
from lightning_equi.networks.graph_network import GraphNetwork
from lightning_equi.nn import ResidualBlock, Transition

_HEAD = 128


class LiftedNetwork(GraphNetwork):
    """Residual blocks on fixed group elements, their mean, and a small MLP. A subclass adds what comes before."""

    k: int

    def spread(self, counts: list[int], fold: int) -> tuple[list[Tensor], Tensor]:
        """The points of each level, which a turn of ``2π / fold`` maps onto each other, and their spins."""
        fold, n_spins = (fold, 16 if counts[0] <= 512 else 1) if self.group.has_turns else (1, 1)
        return [even_points(self.group, n, 1, fold) for n in counts], turns(n_spins, math.tau / fold)

    def add_blocks(self, widths: list[int], n_basis: int, convs_per_block: int) -> None:
        """Make the layers after the lifting one."""
        self.on_group, edge_dim = nn.ModuleList(), self.graphs.on_group[0].edge_attr.shape[1]
        for level, width in enumerate(widths):
            if level:
                self.on_group.append(Transition(width // 2, width, n_basis, edge_dim))
            self.on_group.append(ResidualBlock(width, n_basis, edge_dim, convs_per_block))
        self.widen, self.hidden = nn.Linear(widths[-1], _HEAD), nn.Linear(_HEAD, _HEAD)
        self.out = nn.Linear(_HEAD, self.out_channels)

    def group_graphs(self, sites: Sites) -> list[KnnGraph]:
        """Within each level, and from it to the next."""
        levels = [level for level in zip(sites.points, sites.masses, strict=True) for _ in range(2)]
        return [
            group_graph(self.group, sources, targets, self.k, turn=1, masses=masses)
            for (sources, masses), (targets, _) in itertools.pairwise(levels)
        ]

    def pool(self, x: Tensor, shares: Tensor) -> Tensor:
        """The mean of widened features, then a small MLP."""
        return self.out(F.silu(self.hidden(2 * super().pool(F.silu(self.widen(F.silu(x))), shares))))

    def hidden_matrices(self) -> list[nn.Parameter]:
        """The convolutions' weights, and the head's but for its last layer."""
        return [*super().hidden_matrices(), self.widen.weight, self.hidden.weight]  # type: ignore[list-item]
