"""Exact nearest neighbours of group elements, among sites and among other elements."""

import torch
from scipy.spatial import KDTree
from torch import Tensor

from lightning_equi.groups import Action, Group, OnLines

_PAIRS_AT_ONCE = 1 << 20


def _chunks(frames: Tensor, n_sources: int) -> tuple[Tensor, ...]:
    return frames.split(max(1, _PAIRS_AT_ONCE // n_sources))


def _are_rigid(frames: Tensor) -> bool:
    linear = frames[:, :2, :2]
    return bool((linear.mT @ linear - torch.eye(2)).abs().max() < 1e-9)


def _rank_lines(offset: Tensor, normals: Tensor, frames: Tensor, count: int, turn: float) -> tuple[Tensor, Tensor]:
    """Squared distances and indices of each frame's nearest lines, by comparing all, a few frames at a time."""
    ranked, is_rigid = [], _are_rigid(frames)
    for chunk in _chunks(frames, len(offset)):
        across, along = torch.addmm(offset, chunk[:, :2, 2], normals, alpha=-1), chunk[:, :2, 0] @ normals
        if not is_rigid:
            shrink = (chunk[:, :2, 1] @ normals).square_().addcmul_(along, along).rsqrt_()
            across, along = across.mul_(shrink), along.mul_(shrink)
        ranked.append(across.square_().add_(along, alpha=-2 * turn**2).topk(count, largest=False))
    return torch.cat([part.values for part in ranked]) + 2 * turn**2, torch.cat([part.indices for part in ranked])


def _nearest_lines(lines: Tensor, frames: Tensor, count: int, turn: float) -> Tensor:
    """No tree applies, as the distance depends on the frame. From a rigid one it is at least the turn between them."""
    offset, angle = lines.unbind(-1)
    normals = torch.stack([angle.cos(), angle.sin()])
    if turn == 0 or len(lines) * len(frames) <= 8 * _PAIRS_AT_ONCE or not _are_rigid(frames):
        return _rank_lines(offset, normals, frames, count, turn)[1]
    nearest = torch.empty(len(frames), count, dtype=torch.long)
    for part in torch.atan2(frames[:, 1, 0], frames[:, 0, 0]).argsort().split(64):
        directions, reach = frames[part, :2, 0], 0.04
        middle = directions[len(part) // 2]
        beyond = (2 - 2 * middle @ normals).clamp_min(0).sqrt() - (directions - middle).norm(dim=1).max()
        while True:
            near = (beyond <= reach).nonzero()[:, 0]
            if len(near) >= count:
                squared, index = _rank_lines(offset[near], normals[:, near], frames[part], count, turn)
                if len(near) == len(lines) or squared.max() <= (turn * reach) ** 2:
                    break
            reach *= 2
        nearest[part] = near[index]
    return nearest


def nearest_sites(action: Action, sites: Tensor, frames: Tensor, count: int) -> Tensor:
    """For each frame ``g``, the sites with the least offsets of ``g⁻¹·v``, nearest first, ``(frames, count)``."""
    if type(action) is OnLines:
        return _nearest_lines(sites, frames, count, action.turn)
    offsets = (action.offsets(action.pull(chunk[:, None], sites).sites) for chunk in _chunks(frames, len(sites)))
    return torch.cat([part.square().sum(-1).topk(count, largest=False).indices for part in offsets])


def nearest_elements(group: Group, sources: Tensor, targets: Tensor, count: int, turn: float) -> Tensor:
    """For each target, the sources with the least ``|A_g⁻¹(s_h − s_g)|² + λ²‖A_g⁻¹A_h − I‖²/2``, nearest first."""
    if group.is_rigid:  # the embedding is then an isometry
        tree = KDTree(group.embed(sources, turn))
        return torch.from_numpy(tree.query(group.embed(targets, turn), list(range(1, count + 1)))[1])
    # With H = [λA/√2 | s] and Q = (A_g A_gᵀ)⁻¹ that is ⟨Q, HHᵀ⟩ − 2⟨QG, H⟩ + const: one product for all pairs.
    h, g = (part[:, :2] * sources.new_tensor([turn / 2**0.5] * 2 + [1]) for part in (sources, targets))
    q = (targets[:, :2, :2] @ targets[:, :2, :2].mT).inverse()
    left, right = torch.cat([q, -2 * q @ g], -1).flatten(1), torch.cat([h @ h.mT, h], -1).flatten(1)
    return torch.cat([(part @ right.T).topk(count, largest=False).indices for part in _chunks(left, len(right))])
