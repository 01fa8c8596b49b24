import math

import pytest
import torch
from helpers import relative

import lightning_equi as le
from lightning_equi.groups import affine, inverse, pull_lines, push_lines, rigid, transform_images


def tensor(*values):
    return torch.tensor(values, dtype=torch.float64)


G_SE = rigid(tensor(0.3, -0.2), tensor(0.7)[0])
G = G_SE @ affine(tensor(0, 0), tensor([1.2, 0.3], [0, 0.8]))
V = tensor(0.5, -2.0)


@pytest.mark.parametrize(
    ("g", "pushed", "pulled", "stretch"),
    [
        (G_SE, (0.772961285671, -1.3), (0.442984565599, -2.7), 1),
        (G, (0.764221370334, -1.202583979562), (0.355481167002, -2.627191088066), 1.246154808524),
    ],
)
def test_action_on_lines_has_the_golden_values(g, pushed, pulled, stretch):
    assert push_lines(g, V).tolist() == pytest.approx(pushed, abs=1e-11)
    assert pull_lines(g, V)[0].tolist() == pytest.approx(pulled, abs=1e-11)
    assert pull_lines(g, V)[1].item() == pytest.approx(stretch, abs=1e-11)


def test_moved_lines_hold_the_moved_points():
    g = affine(torch.randn(200, 2).double(), torch.eye(2) + 0.2 * torch.randn(200, 2, 2).double())
    point, angle = torch.randn(200, 2).double(), 10 * torch.randn(200).double()
    lines = torch.stack([point[:, 0] * angle.cos() + point[:, 1] * angle.sin(), angle], -1)
    offset, angle = push_lines(g, lines).T
    x, y = ((g[:, :2, :2] @ point[..., None])[..., 0] + g[:, :2, 2]).T
    torch.testing.assert_close(x * angle.cos() + y * angle.sin(), offset)
    torch.testing.assert_close(inverse(g), torch.linalg.inv(g))


def test_distance_is_golden_and_left_invariant():
    group, pair = le.SE2(), torch.stack([G_SE, rigid(tensor(-0.4, 0.25), tensor(-1.1)[0])])
    for g in group.from_cube(torch.rand(20, 3, dtype=torch.float64), 5):
        first, second = group.embed(g @ pair, math.sqrt(2))
        assert (first - second).square().sum().item() == pytest.approx(5.601308378772, abs=1e-11)


@pytest.mark.parametrize("size", [8, 9])
def test_quarter_turns_flips_and_shifts_of_images_are_exact(size):
    grid, images = le.Grid(size, float(size)), torch.rand(1, 2, size, size, dtype=torch.float64)
    shifted = torch.nn.functional.pad(images, (1, 0))[..., :-1]
    for g, wanted in (
        (rigid(tensor(0, 0), tensor(math.pi / 2)[0]), images.rot90(1, (2, 3))),
        (affine(tensor(0, 0), tensor([-1, 0], [0, 1])), images.flip(3)),
        (rigid(tensor(1, 0), tensor(0)[0]), shifted),
    ):
        torch.testing.assert_close(transform_images(g[None], images, grid), wanted)


def test_a_blob_survives_any_turn_and_back():
    grid, g = le.Grid(48, 2.0), rigid(torch.zeros(6, 2), torch.rand(6) * math.tau)
    blob = (-(grid.centres() - tensor(0.3, 0.1)).square().sum(-1) / 0.05).exp().expand(6, 1, -1, -1)
    turned = transform_images(g, blob, grid)
    assert relative(turned, blob) > 0.3
    assert -10 * (transform_images(inverse(g), turned, grid) - blob).square().mean().log10() > 40
