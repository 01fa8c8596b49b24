"""Graphs from sites to group elements, and between group elements.

Each target's window falls to zero at its first excluded neighbour. A tie at that distance has no weight, so the
result does not depend on how ties are broken, and changes continuously with the points.
"""

import math

import torch
from torch import Tensor

from lightning_equi.graphs.graph import KnnGraph
from lightning_equi.graphs.search import nearest_elements, nearest_sites
from lightning_equi.groups import Action, Group, OnLines, inverse, pull_lines


def _window(offsets: Tensor, k: int, width: float, reach: float = math.inf) -> tuple[Tensor, Tensor]:
    """``(1 − d²/ρ²) exp(−d²/width²)``, and the offsets over the typical ρ, from ``(targets, k + 1, D)`` sorted ones."""
    squared = offsets.square().sum(-1)
    edge = squared[:, -1:] if offsets.shape[1] > k else 2 * squared[:, -1:]  # no source is excluded
    edge, squared = edge.clamp_max(reach**2) + 1e-6, squared[:, :k] + 1e-6  # all may coincide with the target
    return (1 - squared / edge).clamp_min(0) * (-squared / width**2).exp(), offsets[:, :k] / edge.mean().sqrt()


def lift_graph(
    action: Action,
    sites: Tensor,
    frames: Tensor,
    k: int,
    *,
    masses: Tensor | None = None,
    width: float = math.inf,
    reach: float = math.inf,
) -> KnnGraph:
    """Join each frame ``g`` to the ``k`` sites nearest to it, for ``∫ kernel(g⁻¹·v) · y(v) · Jacobian / p dv``.

    Args:
        action: What the sites are. The kernel reads its ``offsets``.
        sites: Sources, ``(M, D)`` float64.
        frames: Targets, ``(N, 3, 3)`` float64.
        k: Neighbours of a target, or all sites if there are fewer.
        masses: The measure ``dv`` of each site, ``(M,)``. By default all are equal.
        width: Of a Gaussian that narrows the window.
        reach: The window ends here at the latest. A stretched frame sees denser sites, and needs this to see as far.
    """
    k = min(k, len(sites))
    nearest = nearest_sites(action, sites, frames, min(k + 1, len(sites)))
    pulled, sources = action.pull(frames[:, None], sites[nearest]), nearest[:, :k]
    window, offsets = _window(action.offsets(pulled.sites), k, width, reach)
    window = window * pulled.jacobian[:, :k] * (1 if masses is None else masses[sources])
    graph = KnnGraph.from_table(sources, len(sites), offsets, window)
    graph.edge_weight = graph.edge_weight / pulled.multiplier[:, :k].flatten()
    return graph


def line_graph(
    lines: Tensor,
    frames: Tensor,
    k: int,
    turn: float,
    harmonics: int = 0,
    *,
    masses: Tensor | None = None,
    width: float = math.inf,
    reach: float = math.inf,
) -> KnnGraph:
    """:func:`lift_graph` on lines: the least ``r'² + λ²(2 − 2 cos φ')``, where ``(r', φ') = g⁻¹·v``.

    Args:
        turn: λ. With 0 a frame hears the lines that pass near it at any angle.
        harmonics: The kernel also reads ``cos mφ'`` and ``sin mφ'`` for m up to this.
    """
    graph = lift_graph(OnLines(turn), lines, frames, k, masses=masses, width=width, reach=reach)
    columns = [graph.edge_attr if turn else graph.edge_attr[:, :1]]
    if harmonics:
        angle = pull_lines(frames[:, None], lines[graph.sources])[0][..., 1].reshape(-1, 1)
        phases = angle * torch.arange(1, harmonics + 1)
        columns += [phases.cos() / 2, phases.sin() / 2]
    graph.edge_attr = torch.cat(columns, -1)
    return graph


def group_graph(
    group: Group,
    sources: Tensor,
    targets: Tensor,
    k: int,
    turn: float,
    *,
    masses: Tensor | None = None,
    width: float = math.inf,
) -> KnnGraph:
    """Join each target ``g`` to its ``k`` nearest sources ``h``. The kernel reads ``g⁻¹h``.

    Args:
        group: Defines the distance.
        sources: ``(M, 3, 3)`` float64.
        targets: ``(N, 3, 3)`` float64.
        k: Neighbours of a target, or all sources if there are fewer.
        turn: The shift that counts as much as a small turn of one radian.
        masses: The Haar measure that each source stands for, ``(M,)``. The default is ``group.haar(sources)``.
        width: Of a Gaussian that narrows the window.
    """
    k = min(k, len(sources))
    nearest = nearest_elements(group, sources, targets, min(k + 1, len(sources)), turn)
    relative = group.embed(inverse(targets)[:, None] @ sources[nearest], turn)
    window, offsets = _window(relative - group.embed(torch.eye(3, dtype=sources.dtype), turn), k, width)
    masses = group.haar(sources) if masses is None else masses
    return KnnGraph.from_table(nearest[:, :k], len(sources), offsets, window * masses[nearest[:, :k]])
