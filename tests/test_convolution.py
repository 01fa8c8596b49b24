import itertools

import pytest
import torch
from helpers import fan
from torch_geometric.data import Data
from torch_geometric.nn import MessagePassing

import lightning_equi as le
from lightning_equi.graphs import even_points, group_graph, line_graph, turn_order
from lightning_equi.groups import both_orientations, line_frames, turns
from lightning_equi.nn import GroupConv, KernelBasis, SineMlp


def points(n):
    return le.SE2().from_cube(torch.rand(n, 3, dtype=torch.float64), 1)


def test_group_neighbours_are_those_of_a_full_search():
    sources, targets = points(200), points(30)
    graph = group_graph(le.SE2(), sources, targets, 9, turn=0.7)
    shifts = torch.cdist(targets[:, :2, 2], sources[:, :2, 2]).square()
    squared = shifts + 0.49 * (2 - 2 * targets[:, :2, 0] @ sources[:, :2, 0].T)
    assert isinstance(graph, Data)
    assert torch.equal(graph.sources, squared.argsort(1)[:, :9])
    torch.testing.assert_close(graph.edge_weight.view(30, 9).sum(1), torch.ones(30).double())


@pytest.mark.parametrize(("n_lines", "turn"), [(300, 0), (300, 1.5), (50_000, 1.5)])
def test_line_neighbours_are_those_of_a_full_search(n_lines, turn):
    lines, frames = torch.randn(n_lines, 2).double() * torch.tensor([0.5, 9]), points(200)
    normals = torch.stack([lines[:, 1].cos(), lines[:, 1].sin()])
    squared = (lines[:, 0] - frames[:, :2, 2] @ normals).square() + turn**2 * (2 - 2 * frames[:, :2, 0] @ normals)
    assert torch.equal(line_graph(lines, frames, 12, turn).sources, squared.topk(12, largest=False).indices)


@pytest.mark.parametrize("k", [4, 6, 9])
def test_ties_on_a_polar_lattice_keep_its_symmetry(k):
    lattice = (turns(16)[:, None] @ line_frames(torch.tensor([[r / 8, 0.0] for r in range(1, 9)]).double())).flatten(
        0, 1
    )
    graph = group_graph(le.SE2(), lattice, lattice, k, turn=0.3)
    dense = torch.zeros(128, 128).double().scatter(1, graph.sources, graph.edge_weight.view(128, k))
    torch.testing.assert_close(dense, dense.roll((8, 8), (0, 1)))


def test_points_share_the_scanners_symmetry():
    orders = [
        turn_order(both_orientations(fan(angles).rays()), 16) for angles in ([0, 85], [0, 120, 240], range(0, 360, 40))
    ]
    assert orders == [1, 3, 9]
    chosen = even_points(le.SE2(), 50, 1.0, fold=3)
    assert torch.cdist((turns(3)[1] @ chosen).flatten(1), chosen.flatten(1)).min(1).values.max() < 1e-6


def test_convolution_is_the_sum_written_as_loops():
    graph, conv = group_graph(le.SE2(), points(9), points(4), 3, 1), GroupConv(2, 3, 2).double()
    x, kernel = torch.randn(9, 2, 2).double(), torch.randn(12, 2).double()
    wanted = torch.zeros(4, 2, 3).double()
    for (edge, (source, target)), c, m in itertools.product(enumerate(graph.edge_index.T.tolist()), range(2), range(2)):
        wanted[target] += kernel[edge, m] * x[source, :, c, None] * conv.weight[c, m]
    assert isinstance(conv, MessagePassing)
    torch.testing.assert_close(conv(x, graph, kernel), wanted)


@pytest.mark.parametrize("seed", range(12))
def test_fused_convolution_equals_plain_message_passing(seed, device):
    torch.manual_seed(seed)
    n_sources, n_targets, batch, k, n_in, n_out, n_basis = (
        int(torch.randint(1, top, ())) for top in (90, 90, 9, 20, 70, 70, 20)
    )
    conv = GroupConv(n_in if seed else 1, n_out, n_basis).to(device, torch.float64 if seed % 2 else torch.float32)
    graph = group_graph(le.SE2(), points(n_sources), points(n_targets), k, 1).like(conv.weight)
    x = torch.randn(batch, n_sources, conv.in_channels).to(conv.weight).transpose(0, 1).requires_grad_()
    kernel = torch.randn(len(graph.edge_weight), n_basis).to(conv.weight).requires_grad_()
    pull, results, threads = torch.randn(n_targets, batch, n_out).to(x), [], torch.get_num_threads()
    torch.set_num_threads(1 + seed % 3)
    for conv.fuse in (True, False):
        out = conv(x, graph, kernel)
        results.append([out, *torch.autograd.grad(out, (x, kernel, conv.weight), pull)])
    torch.set_num_threads(threads)
    for fused, plain in zip(*results, strict=True):
        assert (fused - plain).norm() <= (1e-12 if seed % 2 else 1e-5) * plain.norm()


def test_convolution_is_differentiable_twice():
    graph, conv = group_graph(le.SE2(), points(7), points(5), 3, 1), GroupConv(2, 3, 2).double()
    inputs = torch.randn(7, 2, 2).double().requires_grad_(), torch.randn(15, 2).double().requires_grad_()
    assert torch.autograd.gradgradcheck(lambda x, kernel: conv(x, graph, kernel), inputs)


def test_features_that_do_not_fit_the_graph_are_refused():
    graph = group_graph(le.SE2(), points(7), points(5), 3, 1)
    with pytest.raises(ValueError, match="7"):
        GroupConv(2, 3, 2)(torch.randn(6, 1, 2), graph, torch.randn(15, 2))


def test_cached_kernels_follow_their_weights():
    basis = KernelBasis(SineMlp(4, 3)).eval()
    graph = group_graph(le.SE2(), points(7), points(5), 3, 1).like(torch.zeros(1))
    with torch.no_grad():
        first = basis(graph)
        assert basis(graph) is first
        basis.mlp.mix.weight.data *= 2
        cached = basis(graph)
    assert not torch.allclose(cached, first)
    torch.testing.assert_close(cached, basis(graph))
