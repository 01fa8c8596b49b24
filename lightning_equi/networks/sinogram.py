"""The default network."""

import itertools
import math

import torch.nn.functional as F
from torch import Tensor, nn

from lightning_equi.errors import check_count
from lightning_equi.geometry import Geometry
from lightning_equi.graphs import (
    KnnGraph,
    Sites,
    even_points,
    group_graph,
    line_graph,
    line_pitch,
    thin_lines,
    turn_order,
)
from lightning_equi.groups import Group, line_frames, turns
from lightning_equi.networks.graph_network import GraphNetwork
from lightning_equi.nn import ResidualBlock, Transition

# Lengths are in units of the radius of the field of view.
_LINE_SPACING = 0.125  # of the last level of lines
_LINE_TURN = 2.0  # keeps the few views of a sparse scanner apart until the lifting layer
_LINE_K = 7
_LINE_BASIS = 5
_HEAD = 128


def _line_frames(sensors: Tensor) -> list[Tensor]:
    """Two ever coarser subsets of the sensors, or one if the detector is coarse already."""
    is_fine = 1.3 * line_pitch(sensors, _LINE_TURN) < _LINE_SPACING / 2
    spacings = [_LINE_SPACING / 2] * is_fine + [_LINE_SPACING]
    return [line_frames(thin_lines(sensors, 0.85 * spacing, _LINE_TURN)) for spacing in spacings]


class SinogramNet(GraphNetwork):
    """An invariant network that reads the sinogram as values on lines, and never reconstructs an image.

    It convolves along the lines, lifts to the group, convolves there in residual blocks, and averages. Its points
    share the scanner's symmetry. Each training step turns them at random, and prediction averages fixed turns.

    Args:
        geometry: The scanner.
        out_channels: Classes, or values to predict.
        group: The default is ``SE2()``.
        channels: Features in the first block on the group. They double from block to block.
        n_points: Group elements in the first block. They halve from block to block.
        k: Neighbours of a group element.
        n_basis: Basis functions of a kernel on the group.
        n_blocks: Blocks on the group.
        convs_per_block: Residual convolutions in each.
        line_channels: Features of a line.
        resample: Draw new group points at every training step. This builds graphs on the CPU in each step.
    """

    def __init__(
        self,
        geometry: Geometry,
        out_channels: int,
        group: Group | None = None,
        channels: int = 32,
        n_points: int = 96,
        k: int = 16,
        n_basis: int = 8,
        n_blocks: int = 2,
        convs_per_block: int = 1,
        line_channels: int = 32,
        resample: bool = False,
    ) -> None:
        super().__init__(geometry, out_channels, group, resample)
        widths, counts = self.plan_blocks(channels, n_points, k, n_basis, n_blocks, convs_per_block)
        check_count("line_channels", line_channels, most=4096)
        self.k, sensors = k, self.sensors()
        fold = turn_order(sensors, min(counts[-1] // 3, 16))
        spins = turns(16 if n_points <= 512 else 1, math.tau / fold)
        self.place(Sites(sensors, _line_frames(sensors), [even_points(self.group, n, 1, fold) for n in counts], spins))

        self.on_lines = nn.ModuleList()
        for level, graph in enumerate(self.graphs.on_lines[::2]):
            edge_dim = graph.edge_attr.shape[1]
            self.on_lines.append(
                Transition(line_channels if level else 1, line_channels, _LINE_BASIS, edge_dim, level > 0)
            )
            self.on_lines.append(ResidualBlock(line_channels, _LINE_BASIS, edge_dim, 1))
        self.lift = Transition(line_channels, channels, n_basis, self.graphs.lifts[0].edge_attr.shape[1])
        self.on_group, edge_dim = nn.ModuleList(), self.graphs.on_group[0].edge_attr.shape[1]
        for level, width in enumerate(widths):
            if level:
                self.on_group.append(Transition(width // 2, width, n_basis, edge_dim))
            self.on_group.append(ResidualBlock(width, n_basis, edge_dim, convs_per_block))
        self.widen, self.hidden = nn.Linear(widths[-1], _HEAD), nn.Linear(_HEAD, _HEAD)
        self.out = nn.Linear(_HEAD, out_channels)

    def line_graphs(self, sites: Sites) -> list[KnnGraph]:
        """Onto each level, with enough neighbours to hear every line before it, and then within it."""
        graphs = []
        for (finer, lines), frames in zip(itertools.pairwise(sites.lines()), sites.frames, strict=True):
            k = max(_LINE_K, math.ceil(4 * len(finer) / len(lines)))
            graphs += [line_graph(finer, frames, k, _LINE_TURN), line_graph(lines, frames, _LINE_K, _LINE_TURN)]
        return graphs

    def lift_graph(self, lines: Tensor, points: Tensor) -> KnnGraph:
        """A point hears the lines of all views that pass near it."""
        k = max(math.ceil(1.5 * _LINE_SPACING * len(lines)), _LINE_K)
        return line_graph(lines, points, k, turn=0, harmonics=3)

    def group_graphs(self, points: list[Tensor]) -> list[KnnGraph]:
        """Within each level, and from it to the next."""
        levels = [level for level in points for _ in range(2)]
        return [group_graph(self.group, *pair, self.k, turn=1) for pair in itertools.pairwise(levels)]

    def pool(self, x: Tensor) -> Tensor:
        """The mean of widened features, then a small MLP."""
        return self.out(F.silu(self.hidden(2 * F.silu(self.widen(F.silu(x))).mean(0))))

    def hidden_matrices(self) -> list[nn.Parameter]:
        """The convolutions' weights, and the head's but for its last layer."""
        return [*super().hidden_matrices(), self.widen.weight, self.hidden.weight]  # type: ignore[list-item]
