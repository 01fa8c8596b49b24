"""The ray transform, noise, augmentation and classical reconstruction."""

from lightning_equi.operators.augmentation import Augmentation
from lightning_equi.operators.filtered import fbp
from lightning_equi.operators.iterative import sirt
from lightning_equi.operators.noise import GaussianNoise, Noise, PoissonNoise
from lightning_equi.operators.ray_transform import RayTransform

__all__ = ["Augmentation", "GaussianNoise", "Noise", "PoissonNoise", "RayTransform", "fbp", "sirt"]
