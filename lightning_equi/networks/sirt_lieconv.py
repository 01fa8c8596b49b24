"""The baseline that reconstructs, and then applies a continuous group convolution."""

from torch import Tensor, nn

from lightning_equi.graphs import KnnGraph, Sites, lift_graph
from lightning_equi.groups import Group, OnPlane
from lightning_equi.networks.lifted import LiftedNetwork
from lightning_equi.networks.sirt import SirtImages, geometry_of
from lightning_equi.nn import Transition
from lightning_equi.operators import RayTransform

_REACH = 0.4  # of the lifting layer, in radii of the image
_LIFT_BASIS = 24  # an image has one channel, so the basis alone must describe a patch


class SirtLieConv(LiftedNetwork):
    """SIRT, then the pixels as a point cloud, lifted to the group in the manner of LieConv (Finzi et al., 2020).

    From the lifting layer on it is ``SinogramNet``, whose arguments these are, so the two differ in their input alone.

    Args:
        operator: The scanner, and the backend that SIRT runs on.
        n_iter: SIRT's iterations. The paper has 5.
        image_size: Larger images are averaged down to this many pixels a side.
        crop: Keep this many radii of the field of view about the axis.
    """

    centres_input = False

    def __init__(
        self,
        operator: RayTransform,
        out_channels: int,
        group: Group | None = None,
        channels: int = 32,
        n_points: int = 192,
        k: int = 16,
        n_basis: int = 8,
        n_blocks: int = 2,
        convs_per_block: int = 2,
        n_iter: int = 20,
        image_size: int = 48,
        crop: float = 1.25,
        resample: bool = False,
    ) -> None:
        super().__init__(geometry_of(operator), out_channels, group, resample)
        widths, counts = self.plan_blocks(channels, n_points, k, n_basis, n_blocks, convs_per_block)
        self.reconstruct = SirtImages(operator, n_iter, image_size, crop)
        pixels = self.reconstruct.centres.flatten(0, 1) / self.unit
        self.k, self.patch = k, 1 + round(1.3 * int((pixels.norm(dim=1) < _REACH).sum()))
        self.place(Sites.sampled(self.group, OnPlane(), pixels, [], *self.spread(counts, 1)))
        self.on_lines, self.lift = nn.ModuleList(), Transition(1, channels, _LIFT_BASIS, 2, activate=False)
        self.add_blocks(widths, n_basis, convs_per_block)

    def sense(self, sinograms: Tensor) -> Tensor:
        """The reconstruction's pixels."""
        return self.reconstruct(sinograms).flatten(1).T

    def lift_graph(self, sites: Sites, points: Tensor) -> KnnGraph:
        """A point hears the pixels about it."""
        return lift_graph(sites.action, sites.sensors, points, self.patch, masses=sites.sensor_masses, reach=_REACH)
