"""Point sets, and kNN graphs under distances that the group leaves unchanged."""

from lightning_equi.graphs.graph import KnnGraph
from lightning_equi.graphs.knn import group_graph, line_graph
from lightning_equi.graphs.sampling import even_cube, line_pitch, thin_lines

__all__ = ["KnnGraph", "even_cube", "group_graph", "line_graph", "line_pitch", "thin_lines"]
