"""Networks from sinograms to classes or values: the invariant ones, and the baselines."""

from lightning_equi.networks.base import Network
from lightning_equi.networks.graph_network import GraphNetwork
from lightning_equi.networks.paper import PaperNet
from lightning_equi.networks.plain import SinogramCNN, SinogramMLP
from lightning_equi.networks.sinogram import SinogramNet
from lightning_equi.networks.sirt_gcnn import SirtGCNN
from lightning_equi.networks.sirt_lieconv import SirtLieConv

__all__ = [
    "GraphNetwork",
    "Network",
    "PaperNet",
    "SinogramCNN",
    "SinogramMLP",
    "SinogramNet",
    "SirtGCNN",
    "SirtLieConv",
]
