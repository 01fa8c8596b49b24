import pickle

import pytest
import torch
from helpers import TINY, disc_chords, fan, relative

import lightning_equi as le
from lightning_equi.graphs import line_graph
from lightning_equi.groups import rigid
from lightning_equi.operators.augmentation import view_motions
from lightning_equi.testing import check_equivariance

SMALL_PAPER = {"channels": 4, "n_points": 60, "k": 8, "n_basis": 4, "n_blocks": 2, "convs_per_block": 2}
PARALLEL = le.ParallelBeam(
    angles_deg=list(range(0, 180, 30)), n_detectors=64, detector_spacing=0.05, grid=le.Grid(32, 3.0)
)


@pytest.fixture(params=["SinogramNet", "PaperNet"])
def make(request):
    sizes = TINY if request.param == "SinogramNet" else SMALL_PAPER

    def build(geometry, **more):
        torch.manual_seed(1)
        return getattr(le, request.param)(geometry, 2, **sizes | more).eval()

    return build


@pytest.mark.parametrize(
    "geometry", [fan(cells=200), fan(range(0, 360, 45), 29), PARALLEL], ids=["tubes", "8", "parallel"]
)
def test_moving_rays_and_points_together_changes_nothing(make, geometry):
    network = make(geometry)
    torch.nn.init.uniform_(network.quadrature, 0.5, 1.5)
    check_equivariance(network, 1e-9)


class AbsoluteNet(le.SinogramNet):
    """The control: its lifting kernel also reads the lines' own angles."""

    def absolute(self, lines):
        return lines[:, 1].cos()

    def lift_graph(self, sites, points):
        lines = sites.levels()[-1]
        graph = line_graph(lines, points, 8, turn=0, harmonics=1)
        graph.edge_attr[:, 0] += self.absolute(lines[graph.sources.flatten()])
        return graph


class OffsetNet(AbsoluteNet):
    """A control that only a shift can expose."""

    def absolute(self, lines):
        return lines[:, 0]


@pytest.mark.parametrize(("control", "motion"), [(AbsoluteNet, "turn of 57"), (OffsetNet, r"shift of \(0.4")])
def test_a_kernel_that_reads_absolute_coordinates_fails(control, motion):
    with pytest.raises(AssertionError, match=motion):
        check_equivariance(control(fan(), 2, **TINY))


def invariance_error(kind, views, n_points, k):
    """Sensors stay and the object turns. The change is set against that between two objects."""
    torch.manual_seed(0)
    beam = fan([360 * view / views for view in range(views)], 48)
    network, turn = kind(beam, 8, **TINY | {"n_points": n_points, "k": k, "n_blocks": 1}).eval(), torch.rand(12) * 7
    g = rigid(torch.zeros(2), turn).double()

    def outputs(radius):
        centres = (g @ torch.tensor([[0.4, -0.15], [0, 0.1], [1, 1]]).double())[:, :2].mT
        scans = torch.stack([disc_chords(beam, a, radius) + disc_chords(beam, b, 0.2) for a, b in centres])
        return network(scans[:, None].float())

    with torch.no_grad():
        first, second = outputs(0.2), outputs(0.35)
    return float(first.std(0).norm() / (first.mean(0) - second.mean(0)).norm())


def test_with_fixed_sensors_the_error_falls_as_sampling_gets_denser():
    coarse, fine = invariance_error(le.SinogramNet, 3, 12, 6), invariance_error(le.SinogramNet, 12, 500, 24)
    assert fine < 0.5 * coarse
    assert invariance_error(AbsoluteNet, 12, 500, 24) > 2 * fine


@pytest.mark.parametrize("views", [3, 4, 5, 8, 9, 12])
def test_the_scanners_own_turns_change_nothing_whatever_the_weights(views):
    network = le.SinogramNet(fan([360 * view / views for view in range(views)]), 3).double().eval()
    y = torch.randn(3, 1, views, 40).double()
    assert len(torch.nn.init.uniform_(network.quadrature, 0.5, 1.5)) == 40
    torch.testing.assert_close(network(y.roll(1, 2)), network(y), rtol=0, atol=1e-9)
    assert not torch.allclose(network(y.flip(2)), network(y), atol=1e-4)


def test_the_order_of_rays_does_not_matter(make, device):
    beam, order, y = fan(range(0, 360, 45), 29), torch.randperm(8 * 29), torch.randn(3, 1, 8, 29)
    shuffled = make(le.RaySet(beam.rays()[order], beam.grid)).to(device)
    got = shuffled(y.flatten(2)[:, :, None, order].to(device)).cpu()
    torch.testing.assert_close(got, make(beam)(y), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_the_length_unit_does_not_matter(make, unit):
    y = torch.randn(3, 1, 2, 40)
    torch.testing.assert_close(make(fan(unit=unit))(y), make(fan())(y))


def test_samples_do_not_affect_each_other_and_copies_agree(make):
    network, y = make(fan()), torch.randn(5, 1, 2, 40)
    torch.testing.assert_close(network(y)[3:4], pickle.loads(pickle.dumps(network))(y[3:4]))
    assert network(y[:0]).shape == (0, 2)


@pytest.mark.parametrize("resample", [False, True])
def test_every_parameter_learns_and_prediction_is_deterministic(make, resample, device):
    network, y = make(fan(cells=120), resample=resample).to(device).train(), torch.randn(4, 1, 2, 120, device=device)
    network(y).square().sum().backward()
    assert [name for name, p in network.named_parameters() if p.grad is None or not p.grad.isfinite().all()] == []
    assert network.quadrature.grad.count_nonzero() > 100
    if resample:
        assert not torch.allclose(network(y), network(y))
    assert torch.equal(network.eval()(y), network(y))


@pytest.mark.parametrize(("views", "cells"), [(1, 1), (1, 2), (1, 33), (3, 1), (90, 101)])
def test_odd_scanners_work(views, cells):
    network = le.SinogramNet(fan([180 * view / views for view in range(views)], cells), 2, **TINY)
    out = network(torch.randn(2, 1, views, cells))
    assert out.isfinite().all()
    assert not torch.equal(out[0], out[1])


def test_bfloat16_autocast_keeps_the_geometry_in_float32(device):
    network, y = le.SinogramNet(fan(), 4).to(device).eval(), torch.randn(8, 1, 2, 40, device=device)
    with torch.autocast(device.type, torch.bfloat16):
        rounded = network(y)
        assert network.lift.kernel(network.graphs.lifts[0]).dtype == torch.float32
    rounded.sum().backward()
    assert network.quadrature.grad.isfinite().all()
    assert relative(rounded.float(), network(y)) < 0.05


@pytest.mark.parametrize("native", [True, False], ids=["native", "torch"])
def test_the_network_compiles_without_graph_breaks(native, device, monkeypatch):
    monkeypatch.setattr("lightning_equi.nn.aggregate.SUPPORTED", native and le.nn.aggregate.SUPPORTED)
    torch.compiler.reset()
    network, y = le.SinogramNet(fan(), 2, **TINY).to(device).eval(), torch.randn(3, 1, 2, 40, device=device)
    compiled = torch.compile(network, fullgraph=True, backend="inductor" if device.type == "cuda" else "aot_eager")
    got, wanted = (torch.autograd.grad(f(y).square().sum(), network.quadrature)[0] for f in (compiled, network))
    assert relative(got, wanted) < 1e-3


@pytest.mark.cuda
def test_a_training_step_never_waits_for_the_gpu():
    task = le.Regression(le.SinogramNet(fan(), 2), augment=le.Augmentation(True, 30, 0.1, 0.5)).cuda()
    task.log = lambda *_, **__: None
    optimizer, batch = task.configure_optimizers(), (torch.randn(8, 1, 2, 40).cuda(), torch.randn(8, 2).cuda())
    try:
        for mode in ("default", "error"):
            torch.cuda.set_sync_debug_mode(mode)
            task.training_step(batch, 0).backward()
            optimizer.step()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert task.network.quadrature.ne(1).any()


def test_bad_input_is_refused(make):
    with pytest.raises(le.InputError, match="transpose"):
        make(fan())(torch.zeros(1, 1, 40, 2))
    with pytest.raises(le.InputError, match="above the limit"):
        make(fan(), n_points=10**8)
    with pytest.raises(le.InputError, match=r"needs about [\d,.]+ GB"):
        make(fan(), channels=10**6)
    with pytest.raises(le.InputError, match=r"operator\.geometry"):
        make(le.RayTransform(fan()))


@pytest.mark.parametrize(
    ("beam", "mirror", "count"),
    [
        (fan([0, 120, 240]), False, 3),
        (fan([0, 120, 240]), True, 6),
        (fan(), False, 1),
        (fan(), True, 2),
        (PARALLEL, False, 12),
    ],
)
def test_exact_augmentation_gives_scans_of_the_moved_object(beam, mirror, count):
    assert len(view_motions(beam, mirror, 0)) == count
    scan = disc_chords(beam, (0.5, 0.2), 0.3)
    augmented = le.Augmentation(mirror, tolerance_deg=0).bind(beam)(scan.expand(200, 1, -1, -1)).unique(dim=0)
    bearings = torch.arange(0, 360, 5).double().deg2rad()
    moved = rigid(torch.zeros(2), bearings)[:, :2, :2] @ torch.tensor([[0.5, 0.5], [0.2, -0.2]]).double()
    truths = torch.stack([disc_chords(beam, centre, 0.3) for centre in moved.mT[:, : 1 + mirror].flatten(0, 1)])
    assert len(augmented) == count
    assert torch.cdist(augmented.flatten(1), truths.flatten(1)).min(1).values.max() < 1e-5


def test_only_a_narrow_fan_may_be_seen_from_behind():
    tolerance = 0.17
    assert len(view_motions(fan([0, 120, 240], source_distance=30), False, tolerance)) == 6
    assert len(view_motions(fan([0, 120, 240]), False, tolerance)) == 3
    assert len(view_motions(fan(range(90)), False, tolerance)) <= 2  # a limited arc cannot be turned far


def test_shifted_scans_are_scans_of_a_shifted_object():
    augmented = le.Augmentation(shift=0.1).bind(PARALLEL)(disc_chords(PARALLEL, (0, 0), 0.4).expand(400, 1, -1, -1))[
        :, 0
    ]
    centroids = (augmented * PARALLEL.cells()).sum(-1) / augmented.sum(-1)
    normals = PARALLEL.frames()[0]
    shifts = torch.linalg.lstsq(normals, centroids.T).solution
    assert (normals @ shifts - centroids.T).abs().max() < PARALLEL.detector_spacing
    assert shifts.std().item() == pytest.approx(0.1 * PARALLEL.field_radius(), rel=0.1)


def test_only_exact_motions_are_left_at_the_end_of_a_run():
    scan = disc_chords(fan(), (0.5, 0.2), 0.3).expand(100, 1, -1, -1)
    augment = le.Augmentation(mirror=True, tolerance_deg=30).bind(fan())
    assert len(augment(scan, 0.5).unique(dim=0)) == 8
    assert torch.equal(augment(scan, 0.9).unique(dim=0), torch.cat([scan[:1], scan[:1].flip(2, 3)]).unique(dim=0))
