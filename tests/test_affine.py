import math

import pytest
import torch
from helpers import TINY, fan, relative
from test_groups import G_SE, G, V, tensor

import lightning_equi as le
from lightning_equi.graphs import group_graph, lift_graph
from lightning_equi.graphs.search import nearest_elements, nearest_sites
from lightning_equi.groups import OnLines, OnPlane, affine, inverse, rigid
from lightning_equi.nn import Transition
from lightning_equi.testing import check_equivariance


def element(x, y, angle, a, b, d):
    return rigid(tensor(x, y), tensor(angle)[0]) @ affine(tensor(0, 0), tensor([a, b], [0, d]))


H = element(-0.4, 0.25, -1.1, 0.9, -0.4, 1.15)
ELLIPSE = element(0.2, -0.1, 0.4, 1.2, 0, 0.6)  # maps the unit disc onto it
DENSE = torch.cartesian_prod(torch.arange(-160, 161).double() / 20, torch.arange(256).double() * math.tau / 256)


def across(shape, lines):
    """Each line's distance from the centre in half widths, and the area over that half width."""
    normals = torch.stack([lines[..., 1].cos(), lines[..., 1].sin()], -1)
    width = (normals @ shape[:2, :2]).norm(dim=-1)
    return (lines[..., 0] - normals @ shape[:2, 2]) / width, shape.det() / width


def chords(shape, lines):
    distance, height = across(shape, lines)
    return 2 * height * (1 - distance**2).clamp_min(0).sqrt()


def blob_integrals(shape, lines):
    distance, height = across(shape, lines)
    return math.sqrt(math.tau) * height * (-(distance**2) / 2).exp()


def random_elements(n):
    return le.Affine2().from_cube(torch.rand(n, 6, dtype=torch.float64), 1)


def test_product_inverse_and_haar_density_are_golden():
    product = -0.138604623298, -0.307939725874, -0.500284452796, 0.688381400373, -0.192948485133, 1.443385889656
    back = -0.192038977165, 0.432792179535, -0.765075384741, 1.162694389272, -0.447316595497, 0.895907537077
    assert relative(G @ H, element(*product)) < 1e-11
    assert relative(inverse(G), element(*back)) < 1e-11
    assert le.Affine2().haar(G).item() == pytest.approx(1.356336805556, abs=1e-11)
    assert le.Affine2().haar(random_elements(100_000)).mean().item() / 4 == pytest.approx(0.303407407, rel=5e-3)


@pytest.mark.parametrize(
    ("g", "multiplier", "jacobian", "chord"),
    [(G_SE, 1, 1, 1.050409667486), (G, 0.770369775435, 0.496084022865, 0.850501035401)],
)
def test_the_domain_transform_has_the_golden_values(g, multiplier, jacobian, chord):
    pulled = OnLines().pull(g, V)
    got = pulled.multiplier, pulled.jacobian, pulled.multiplier * chords(ELLIPSE, pulled.sites)
    assert [value.item() for value in got] == pytest.approx([multiplier, jacobian, chord], abs=1e-11)


def test_the_domain_transform_gives_the_chords_of_the_moved_object():
    lines = torch.randn(500, 2, dtype=torch.float64) * tensor(1, 5)
    for g in random_elements(10):
        pulled = OnLines().pull(g, lines)
        torch.testing.assert_close(pulled.multiplier * chords(ELLIPSE, pulled.sites), chords(g @ ELLIPSE, lines))


@pytest.mark.parametrize("action", [OnLines(), OnPlane()])
def test_jacobians_agree_with_autograd(action):
    for g, site in zip(random_elements(5), torch.randn(5, 2, dtype=torch.float64), strict=True):
        matrix = torch.autograd.functional.jacobian(lambda v, g=g: action.pull(g, v).sites, site)
        torch.testing.assert_close(action.pull(g, site).jacobian, matrix.det())


@pytest.mark.parametrize("moved", [torch.eye(3).double(), H])
def test_the_lifting_integral_is_golden(moved):
    pulled = OnLines().pull(moved @ G, DENSE)
    r, angle = pulled.sites.T
    kernel = (1 + 0.5 * r + 0.3 * angle.sin()) * (-(r**2 + 2 - 2 * angle.cos()) / 0.25).exp()
    integrand = kernel * pulled.jacobian / pulled.multiplier * blob_integrals(moved @ ELLIPSE, DENSE)
    assert integrand.sum().item() * 0.05 * math.tau / 256 == pytest.approx(1.414436378838, abs=1e-9)


@pytest.mark.parametrize("weight", ["ours", "printed"])
def test_with_dense_fixed_rays_only_the_exact_weight_lifts_equivariantly(weight):
    layer, frames = Transition(1, 4, 6, 3, activate=False).double(), random_elements(3)

    def lifted(h):
        graph = lift_graph(OnLines(), DENSE, h @ frames, 20_000, width=0.3, reach=1.45)
        if weight == "printed":
            pulled = OnLines().pull((h @ frames)[:, None], DENSE[graph.sources])
            printed = inverse(h @ frames)[:, 0, :2].square().sum(-1, keepdim=True)  # β₀² = |A⁻ᵀe₁|²
            graph.edge_weight = graph.edge_weight * (printed * pulled.multiplier / pulled.jacobian).flatten()
        return layer(blob_integrals(h @ ELLIPSE, DENSE)[:, None, None], graph)

    error = relative(lifted(H), lifted(torch.eye(3).double()))
    assert error < 1e-6 if weight == "ours" else error > 1e-2


def test_the_distance_is_golden_and_left_invariant():
    def squared(g, h):
        ends = (le.Affine2().embed(end, math.sqrt(2)) for end in (inverse(g) @ h, torch.eye(3).double()))
        return torch.dist(*ends).item() ** 2

    for moved in random_elements(5):
        assert [squared(moved @ G, moved @ H), squared(moved @ H, moved @ G)] == pytest.approx([4.84101705, 4.43824711])


def test_neighbours_are_those_of_a_full_search():
    sources, targets, lines = random_elements(300), random_elements(40), torch.randn(300, 2, dtype=torch.float64)
    gaps = torch.linalg.inv(targets)[:, None] @ sources - torch.eye(3)
    squared = gaps[..., :2, 2].square().sum(-1) + 0.7**2 / 2 * gaps[..., :2, :2].square().sum((-1, -2))
    assert torch.equal(nearest_elements(le.Affine2(), sources, targets, 9, 0.7), squared.argsort()[:, :9])
    r, angle = OnLines().pull(targets[:, None], lines).sites.unbind(-1)
    wanted = (r**2 + 0.7**2 * (2 - 2 * angle.cos())).argsort()[:, :9]
    assert torch.equal(nearest_sites(OnLines(0.7), lines, targets, 9), wanted)


def test_convolution_and_pooling_weigh_points_by_the_haar_measure():
    group, points = le.Affine2(), random_elements(60)
    weighted, plain = (group_graph(group, points, points, 8, 1, masses=m) for m in (None, torch.ones(60)))
    density = 1 / (points[:, :2, 0].norm(dim=1) ** -1 * points.det() ** 3)
    wanted = plain.edge_weight.view(60, 8) * density[plain.sources]
    torch.testing.assert_close(weighted.edge_weight.view(60, 8), wanted / wanted.sum(1, keepdim=True))
    network = le.SinogramNet(fan(), 2, group, **TINY)
    masses = group.haar(network.sites.points[-1]).float()
    torch.testing.assert_close(network.graphs.on_group[-1].shares, masses / masses.sum())


@pytest.mark.parametrize(
    "make",
    [
        lambda group: le.SinogramNet(fan(range(0, 360, 45), 29), 2, group, **TINY),
        lambda group: le.SinogramNet(fan(cells=200), 2, group, **TINY),
        lambda group: le.PaperNet(fan(), 2, group, channels=4, n_points=60, k=8, n_basis=4, n_blocks=2),
        lambda group: le.SirtLieConv(le.RayTransform(fan()), 2, group, channels=8, n_points=16, k=6),
    ],
    ids=["coarse", "binned", "paper", "images"],
)
def test_whole_networks_are_equivariant_under_stretches(make):
    network = make(le.Affine2())
    check_equivariance(network, 1e-9)
    assert not network.centres_input


def test_binning_keeps_the_values_on_the_lines():
    network = le.SinogramNet(fan(cells=400), 2, le.Affine2(), **TINY)
    lines = network.sites.sensors * tensor(network.unit, 1)
    values = network.sense(blob_integrals(ELLIPSE, network.geometry.rays()).float().view(1, 1, 2, 400))
    assert len(lines) < 200
    assert relative(values[:, 0], blob_integrals(ELLIPSE, lines)) < 0.01
