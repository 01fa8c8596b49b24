"""The baseline that reconstructs, and then applies a discrete group-equivariant ResNet."""

import itertools

from torch import Tensor, nn

from lightning_equi.errors import check_count
from lightning_equi.networks.base import Network
from lightning_equi.networks.sirt import SirtImages, geometry_of
from lightning_equi.nn.p4 import P4Block, P4Conv
from lightning_equi.operators import RayTransform


class SirtGCNN(Network):
    """SIRT, then a ResNet-18 that is invariant to quarter turns of the image.

    Args:
        operator: The scanner, and the backend that SIRT runs on.
        out_channels: Classes, or values to predict.
        width: Channels of the first of four stages, each in four turns. 32 gives the size of a plain ResNet-18.
        n_iter: SIRT's iterations. The paper has 5.
        image_size: Larger images are averaged down to this many pixels a side.
        crop: Keep this many radii of the field of view about the axis.
    """

    centres_input = False

    def __init__(
        self,
        operator: RayTransform,
        out_channels: int,
        width: int = 4,
        n_iter: int = 20,
        image_size: int = 32,
        crop: float = 1.25,
    ) -> None:
        super().__init__(geometry_of(operator), out_channels)
        self.reconstruct = SirtImages(operator, n_iter, image_size, crop)
        widths = [check_count("width", width, most=256), *(width << stage for stage in range(4) for _ in range(2))]
        blocks = itertools.starmap(P4Block, itertools.pairwise(widths))
        self.body = nn.Sequential(P4Conv(1, width, lift=True), nn.ReLU(), *blocks)
        self.out = nn.Linear(widths[-1], out_channels)

    def on_images(self, images: Tensor) -> Tensor:
        """``(B, 1, rows, columns)`` to ``(B, out_channels)``."""
        return self.out(self.body(images).unflatten(1, (-1, 4)).mean((2, 3, 4)))

    def forward(self, sinograms: Tensor) -> Tensor:
        """``(B, 1, views, detectors)`` to ``(B, out_channels)``."""
        return self.on_images(self.reconstruct(sinograms))

    def hidden_matrices(self) -> list[nn.Parameter]:
        """The filters after the first layer."""
        return [module.weight for module in self.modules() if isinstance(module, P4Conv)][1:]
