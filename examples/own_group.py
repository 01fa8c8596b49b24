"""Add a group and an action, and check both."""

import math

import lightning as L
import torch
from torch import Tensor

import lightning_equi as le
from lightning_equi.graphs import lift_graph
from lightning_equi.groups import Action, OnPlane, Pulled, affine
from lightning_equi.testing import equivariance_error


class Similarities(le.Group):
    """Turns, shifts and zooms by a factor within ``exp(±spread)``."""

    dimension = 4
    has_turns = True

    def __init__(self, spread: float = 0.2) -> None:
        self.spread = spread

    def from_cube(self, cube: Tensor, radius: float) -> Tensor:
        """Uniform in ``ds dγ d(log z)``."""
        zoom = (self.spread * (2 * cube[:, 3] - 1)).exp()
        return le.SE2().from_cube(cube[:, :3], radius) @ affine(cube.new_zeros(2), zoom[:, None, None] * torch.eye(2))

    def haar(self, g: Tensor) -> Tensor:
        """``1 / z²``."""
        return 1 / g[..., :2, :2].det()


class OnDensities(Action):
    """Mass per area at points of the plane: it thins out where the object is stretched."""

    def pull(self, g: Tensor, sites: Tensor) -> Pulled:
        """As for images, but with the multiplier ``1 / det A``."""
        points, jacobian, _ = OnPlane().pull(g, sites)
        return Pulled(points, jacobian, jacobian)


zoom = torch.tensor([[0.9, -0.7, 0.2], [0.7, 0.9, -0.1], [0, 0, 1]], dtype=torch.float64)

# The group goes wherever SE2() does.
geometry = le.ParallelBeam(angles_deg=[0, 60, 120], n_detectors=48, detector_spacing=0.1, grid=le.Grid(64, 6.0))
network = le.SinogramNet(geometry, out_channels=2, group=Similarities())
data = le.TubesDataModule(le.RayTransform(geometry), n_train=256, n_val=64)
L.Trainer(max_epochs=3).fit(le.Regression(network), data)
group_error = equivariance_error(network, zoom)

# The action gives a lifting graph, on which the usual layer runs.
axis = torch.linspace(-3, 3, 121, dtype=torch.float64)
sites, frames = torch.cartesian_prod(axis, axis), Similarities().from_cube(torch.rand(8, 4, dtype=torch.float64), 1)
layer = le.nn.Transition(1, 4, n_basis=6, edge_dim=2, activate=False).double()
outputs = []
for g in (torch.eye(3, dtype=torch.float64), zoom):
    pulled = OnDensities().pull(g, sites)
    density = pulled.multiplier * (-pulled.sites.square().sum(1)).exp() / math.pi  # a unit of mass, moved by g
    graph = lift_graph(OnDensities(), sites, g @ frames, k=3000, width=0.25, reach=1)
    outputs.append(layer(density[:, None, None], graph))
action_error = (torch.dist(*outputs) / outputs[0].norm()).item()

print(f"Equivariant: {max(group_error, action_error) < 1e-6} ({group_error:.0e} and {action_error:.0e})")
