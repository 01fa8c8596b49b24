"""The architecture of Beckmann and Heilenkötter, "Equivariant Neural Networks for Indirect Measurements"."""

import itertools
import math

import torch.nn.functional as F
from torch import Tensor, nn

from lightning_equi.errors import check_number
from lightning_equi.geometry import Geometry
from lightning_equi.graphs import KnnGraph, Sites, even_points, group_graph, line_graph
from lightning_equi.groups import Group, OnLines, turns
from lightning_equi.networks.graph_network import GraphNetwork
from lightning_equi.nn import GroupConv, KernelBasis


class _Norm(nn.BatchNorm1d):
    """Over points and samples."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.flatten(0, 1)).view(x.shape)


class _Conv(nn.Module):
    """A convolution with a kernel MLP of its own, then ReLU and batch normalisation unless it is the last."""

    def __init__(self, in_channels: int, out_channels: int, n_basis: int, edge_dim: int, last: bool = False) -> None:
        super().__init__()
        first = nn.BatchNorm1d(edge_dim), nn.Linear(edge_dim, 32), nn.SiLU()
        self.kernel = KernelBasis(nn.Sequential(*first, nn.BatchNorm1d(32), nn.Linear(32, n_basis), nn.SiLU()))
        self.conv = GroupConv(in_channels, out_channels, n_basis)
        self.norm = None if last else _Norm(out_channels)

    def forward(self, x: Tensor, graph: KnnGraph) -> Tensor:
        x = self.conv(x, graph, self.kernel(graph))
        return x if self.norm is None else self.norm(F.relu(x))


class _Block(nn.ModuleList):
    """Convolutions with one skip connection around them all."""

    def forward(self, x: Tensor, graph: KnnGraph) -> Tensor:
        skip = x
        for conv in self:
            x = conv(x, graph)
        return x + skip


class PaperNet(GraphNetwork):
    """Lifting straight from the sensors, residual blocks with batch normalisation, and a mean.

    The defaults are the paper's for tubes. Unlike the authors' code, the lifting layer's neighbours are equivariant
    to shifts, sensors have learned weights, windows end at zero, and prediction uses fixed points.

    Args:
        geometry: The scanner.
        out_channels: Classes, or values to predict.
        group: The default is ``SE2()``.
        channels: Features in the first block. They double from block to block.
        n_points: Group elements in the first block. They halve from block to block.
        k: Neighbours of a group element.
        n_basis: Basis functions of a kernel.
        n_blocks: Residual blocks.
        convs_per_block: Convolutions in each.
        radius: Of the disc of points, in your length unit. The default is half the grid's width.
        width: Of the first Gaussian window, which grows by √2 a block. The default is 4/15 of the radius.
        resample: Draw new group points at every training step.
    """

    def __init__(
        self,
        geometry: Geometry,
        out_channels: int,
        group: Group | None = None,
        channels: int = 22,
        n_points: int = 2700,
        k: int = 27,
        n_basis: int = 16,
        n_blocks: int = 3,
        convs_per_block: int = 3,
        radius: float | None = None,
        width: float | None = None,
        resample: bool = True,
    ) -> None:
        super().__init__(geometry, out_channels, group, resample)
        widths, counts = self.plan_blocks(channels, n_points, k, n_basis, n_blocks, convs_per_block)
        self.unit = geometry.grid.extent / 2 if radius is None else check_number("radius", radius, above=0)
        self.width = 4 / 15 if width is None else check_number("width", width, above=0) / self.unit
        self.k, self.turn = k, math.sqrt(2) / 3  # the norm of the matrix logarithm, in a disc of radius 3
        points = [even_points(self.group, n, 1) for n in counts]
        self.place(Sites.sampled(self.group, OnLines(), self.add_line_sensors(), [], points, turns(1)))

        self.on_lines, self.on_group = nn.ModuleList(), nn.ModuleList()
        self.lift = _Conv(1, channels, n_basis, self.graphs.lifts[0].edge_attr.shape[1])
        edge_dim = self.graphs.on_group[0].edge_attr.shape[1]
        for own, following in itertools.pairwise([*widths, None]):
            assert own is not None
            self.on_group.append(_Block(_Conv(own, own, n_basis, edge_dim) for _ in range(convs_per_block)))
            self.on_group.append(_Conv(own, following or out_channels, n_basis, edge_dim, last=following is None))

    def lift_graph(self, sites: Sites, points: Tensor) -> KnnGraph:
        """A point hears the lines nearest to it in place and direction."""
        return line_graph(sites.sensors, points, self.k, self.turn, masses=sites.sensor_masses, width=self.width)

    def group_graphs(self, sites: Sites) -> list[KnnGraph]:
        """Within each level, and from it to the next. The last layer stays on the last level."""
        graphs = []
        for level, (points, masses) in enumerate(zip(sites.points, sites.masses, strict=True)):
            width = self.width * 2 ** (level / 2)
            for targets in sites.points[level : level + 2]:
                graphs.append(group_graph(self.group, points, targets, self.k, self.turn, masses=masses, width=width))
        return [*graphs, graphs[-1]]
