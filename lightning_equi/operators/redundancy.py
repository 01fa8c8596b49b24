"""How much each ray counts in filtered back-projection."""

import math

import torch
from torch import Tensor

from lightning_equi.geometry import Beam

_HOLE = math.radians(20)  # a smaller gap between views is bridged
_RAMP = math.radians(20)  # over which a view's weight rises from the edge of a hole


def _ramp(x: Tensor) -> Tensor:
    return (x.clamp(0, 1) * math.pi / 2).sin().square()


def ray_weights(beam: Beam) -> Tensor:
    """Each view's share of the arc, split smoothly between the two rays that measure one line. ``(views, detectors)``.

    This covers full and short scans, uneven or repeated angles, and a detector moved aside. Where lines are missing,
    as in a limited-angle scan, the rest are scaled up so that the mean attenuation stays right.
    """
    steps = 1 << 24
    ticks, view, repeats = ((beam.angles / math.tau * steps).round() % steps).unique(
        return_inverse=True, return_counts=True
    )
    angles = ticks * math.tau / steps
    after = angles.diff(append=angles[:1] + math.tau)
    neighbour = torch.maximum(after.roll(1), after.roll(-1))
    is_hole = (after > 2.5 * neighbour) & (after > _HOLE)
    reach_after = torch.where(is_hole, after.roll(1), after) / 2
    reach_before = torch.where(is_hole, after.roll(-1), after).roll(1) / 2
    hole_start, hole_width = (angles + reach_after)[is_hole], (after - reach_after - reach_before.roll(-1))[is_hole]

    def on_arc(theta: Tensor) -> Tensor:
        weight = torch.ones_like(theta)
        for start, width in zip(hole_start, hole_width, strict=True):
            past = (theta - start) % math.tau
            weight *= _ramp(torch.minimum(past - width, math.tau - past) / _RAMP)
        return weight

    def on_detector(cell: Tensor) -> Tensor:
        half, offset = beam.n_detectors * beam.detector_spacing / 2, beam.detector_offset
        fade = max(min(4 * abs(offset), half - abs(offset)), beam.detector_spacing)
        return _ramp((half - (cell - offset).abs()) / fade)

    theta, share = beam.angles[:, None], ((reach_before + reach_after) / repeats)[view, None]
    own = on_arc(theta) * on_detector(beam.cells())
    opposite = on_arc(theta + math.pi + 2 * beam.view_rays()[:, 1]) * on_detector(-beam.cells())
    directions = (share * on_arc(theta) / (on_arc(theta) + on_arc(theta + math.pi))).sum()
    return share * own / (own + opposite) * math.pi / directions
