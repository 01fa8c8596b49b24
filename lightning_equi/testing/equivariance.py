"""Moving the object, the rays and the network's points together must change nothing."""

import copy
import math

import torch

from lightning_equi.groups import affine, inverse, rigid
from lightning_equi.networks import GraphNetwork


def equivariance_error(network: GraphNetwork, g: torch.Tensor, seed: int = 0) -> float:
    """Relative change of the output for random sinograms, in float64, when ``g``, ``(3, 3)``, moves rays and points.

    The object moves with the rays, so only a stretch changes its values. The change is set against the difference
    between the outputs for different sinograms, so that a network which ignores its input cannot pass.
    """
    network = copy.deepcopy(network).cpu().double().eval()
    generator = torch.Generator().manual_seed(seed)
    sinograms = torch.randn(4, 1, *network.geometry.sinogram_shape, dtype=torch.float64, generator=generator)
    multiplier = network.sites.action.pull(inverse(g.double()), network.sites.sensors).multiplier
    with torch.no_grad():
        values = network.sense(sinograms)
        before, after = network.on_sensors(values), network.moved(g).on_sensors(values / multiplier[:, None])
    return float((after - before).norm() / (before - before.mean(0)).norm())


def check_equivariance(network: GraphNetwork, tolerance: float = 1e-9) -> None:
    """Try a turn, a shift, and both. If the group is not rigid, the last also has a shear and unequal scales."""
    radius = network.geometry.field_radius()
    for x, y, angle in ((0, 0, 1), (0.4, -0.7, 0), (-1.1, 0.3, 2.5)):
        g = rigid(torch.tensor([x, y], dtype=torch.float64) * radius, torch.tensor(angle, dtype=torch.float64))
        if stretched := x and angle and not network.group.is_rigid:
            g = g @ affine(g.new_zeros(2), g.new_tensor([[1.2, 0.3], [0, 0.8]]))
        if not (error := equivariance_error(network, g)) <= tolerance:
            raise AssertionError(
                f"A {'stretch, a ' if stretched else ''}turn of {math.degrees(angle):.0f}° and a shift of "
                f"({x * radius:g}, {y * radius:g}) changed the output by {error:.2g}, relatively. "
                f"The tolerance is {tolerance:g}."
            )
