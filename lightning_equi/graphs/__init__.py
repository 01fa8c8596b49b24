"""Point sets, and kNN graphs under distances that the group leaves unchanged."""

from lightning_equi.graphs.graph import KnnGraph
from lightning_equi.graphs.knn import group_graph, lift_graph, line_graph
from lightning_equi.graphs.sampling import even_points, line_pitch, thin_lines, turn_orbits, turn_order
from lightning_equi.graphs.sites import Sites

__all__ = [
    "KnnGraph",
    "Sites",
    "even_points",
    "group_graph",
    "lift_graph",
    "line_graph",
    "line_pitch",
    "thin_lines",
    "turn_orbits",
    "turn_order",
]
