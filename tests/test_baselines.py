import pytest
import torch
from helpers import disc_chords, fan, python, relative
from test_cli import BEST, BRIEF, FEW

import lightning_equi as le
from lightning_equi.networks.sirt import SirtImages
from lightning_equi.testing import check_equivariance


@pytest.mark.parametrize("size", [12, 13, 28, 29])
def test_the_p4_network_is_invariant_to_quarter_turns_before_and_after_training(size, device):
    network = le.SirtGCNN(le.RayTransform(fan()), 3, width=2).double().to(device)
    images, optimizer = torch.randn(4, 1, size, size).double().to(device), torch.optim.SGD(network.parameters(), 0.1)
    for _ in range(2):
        wanted = network.eval().on_images(images)
        for turn in (1, 2, 3):
            assert relative(network.on_images(images.rot90(turn, (2, 3))), wanted) < 1e-12
        assert relative(network.on_images(images.flip(3)), wanted) > 1e-6
        network.train().on_images(images).square().mean().backward()
        optimizer.step()


def test_at_full_width_it_has_the_size_of_a_resnet_18():
    network = le.SirtGCNN(le.RayTransform(fan()), 10, width=32)
    assert sum(parameter.numel() for parameter in network.parameters()) == pytest.approx(11.2e6, rel=0.01)


def test_the_lie_group_network_is_equivariant_on_the_pixels():
    check_equivariance(le.SirtLieConv(le.RayTransform(fan()), 2, channels=8, n_points=16, k=6), 1e-9)


@pytest.mark.parametrize("entries", [1 << 26, 0], ids=["matrix", "iterated"])
def test_the_images_are_those_of_sirt_on_any_backend(backend, entries, monkeypatch):
    monkeypatch.setattr("lightning_equi.networks.sirt._MATRIX_ENTRIES", entries)
    operator, y = le.RayTransform(fan(), backend), torch.rand(3, 1, 2, 40)
    y = y.cuda() if isinstance(backend, le.TomosipoBackend) else y
    got = SirtImages(operator, 7, image_size=33, crop=10)(y) / (2 * fan().field_radius())
    assert relative(got, le.sirt(operator, y, 7)) < 1e-4


def test_cropped_and_shrunk_pixels_know_their_places():
    beam = fan(range(0, 360, 30), grid=le.Grid(65, 6.0))
    images = SirtImages(le.RayTransform(beam), 50, image_size=16, crop=1.25)
    image = images(disc_chords(beam, (0.5, -0.3), 0.3)[None, None].float())[0, 0]
    inside = image > image.max() / 2
    assert image.shape == (16, 16)
    assert images.centres[inside].mean(0).tolist() == pytest.approx([0.5, -0.3], abs=0.06)


@pytest.mark.parametrize("name", ["SirtGCNN", "SirtLieConv", "SinogramCNN", "SinogramMLP"])
def test_one_option_chooses_a_baseline(cli, name):
    status, output = cli("fit", "-c", "tubes", f"--model.network={name}", *FEW, *BRIEF)
    assert status == 0, output
    model = le.load(BEST)
    assert type(model.network).__name__ == name
    first, second = model(torch.rand(2, 2, 200))
    assert not torch.equal(first, second)


def test_a_baseline_trained_with_astra_loads_without_it(cli):
    pytest.importorskip("astra")
    options = ["--model.network=SirtGCNN", "--model.network.n_iter=2", "--data.operator.backend=AstraBackend"]
    assert cli("fit", "-c", "tubes", *options, *FEW, *BRIEF)[0] == 0
    script = f"import lightning_equi as le; print(le.load({BEST!r})(torch.ones(1, 2, 200))[0, 0].item())"
    printed = python("-c", f"import sys, torch; sys.modules['astra'] = None; {script}")
    assert float(printed.split()[-1]) == pytest.approx(le.load(BEST)(torch.ones(1, 2, 200))[0, 0].item(), rel=1e-4)


@pytest.mark.parametrize("kind", [le.SinogramCNN, le.SinogramMLP])
@pytest.mark.parametrize(("views", "cells"), [(1, 1), (3, 33), (90, 101)])
def test_plain_networks_take_any_scanner(kind, views, cells):
    network = kind(fan(range(views), cells), 3)
    assert network(torch.randn(2, 1, views, cells)).shape == (2, 3)
    with pytest.raises(le.InputError):
        network(torch.randn(2, 1, views, cells + 1))
