"""Networks from sinograms to invariant outputs."""

from lightning_equi.networks.base import Network
from lightning_equi.networks.graph_network import GraphNetwork
from lightning_equi.networks.paper import PaperNet
from lightning_equi.networks.sinogram import SinogramNet

__all__ = ["GraphNetwork", "Network", "PaperNet", "SinogramNet"]
