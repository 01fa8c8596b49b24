"""A backend of your own: a dense matrix, which suits very small scanners. It passes the conformance suite."""

import torch
from torch import Tensor

import lightning_equi as le


class DenseProjector:
    """Weighs each pixel by a tent function of its distance from the ray."""

    def __init__(self, geometry: le.Geometry, device: torch.device) -> None:
        self.geometry, pixel = geometry, geometry.grid.pixel_size
        offset, angle = geometry.rays().unbind(-1)
        normals = torch.stack([angle.cos(), angle.sin()])
        distance = (geometry.grid.centres().flatten(0, 1) @ normals - offset).abs()
        reach = pixel * normals.abs().amax(0)
        self.matrix = ((1 - distance / reach).clamp_min(0) * pixel**2 / reach).to(device)

    def project(self, images: Tensor) -> Tensor:
        """``(N, rows, columns)`` to ``(N, views, detectors)``."""
        return (images.flatten(1) @ self.matrix.to(images)).unflatten(1, self.geometry.sinogram_shape)

    def backproject(self, sinograms: Tensor) -> Tensor:
        """The transpose."""
        return (sinograms.flatten(1) @ self.matrix.to(sinograms).T).unflatten(1, self.geometry.grid.shape)


class DenseBackend(le.Backend):
    """In a config: ``backend: own_backend.DenseBackend``."""

    def projector(self, geometry: le.Geometry, device: torch.device) -> DenseProjector:
        """Called once for each operator, device and process."""
        return DenseProjector(geometry, device)


if __name__ == "__main__":
    le.testing.check_backend(DenseBackend())
    print("DenseBackend conforms.")
