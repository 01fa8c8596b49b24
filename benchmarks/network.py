"""Speed and memory of the network: ``python benchmarks/network.py [--device cuda]``."""

import argparse
import json
import resource
from collections.abc import Callable

import torch
from common import header, row, run, seconds

import lightning_equi as le

PAPER = {"channels": 22, "n_points": 2700, "k": 27, "n_basis": 16, "n_blocks": 3, "convs_per_block": 3}
CASES = {
    "`SinogramNet` at the paper's size, batch 8": {"batch": 8, **PAPER},
    "The same on `Affine2`": {"batch": 8, "group": "Affine2", **PAPER},
    "`PaperNet`, fixed points, batch 8": {"batch": 8, "kind": "PaperNet", "resample": False},
    "`PaperNet`, new points each step, batch 8": {"batch": 8, "kind": "PaperNet"},
}
BASE = {"batch": 16, "cells": 200, "views": 2, "n_points": 1000}
TENFOLD = {"points": "n_points", "rays, as cells": "cells", "rays, as views": "views", "batch": "batch"}


def make_task(
    kind: str = "SinogramNet", group: str = "SE2", views: int = 2, cells: int = 200, **sizes: int
) -> le.Regression:
    """A regression on the tube scanner, or on one with more rays."""
    beam = le.FanBeam(
        angles_deg=[85 * view for view in range(views)],
        n_detectors=cells,
        detector_spacing=5 / cells,
        source_distance=3,
        detector_distance=3,
        grid=le.Grid(129, 6),
    )
    return le.Regression(getattr(le, kind)(beam, 2, group=getattr(le, group)(), **sizes))


def make_step(task: le.Regression, batch: int, mode: str = "") -> Callable[[], None]:
    """Forward, backward and the optimiser's update."""
    optimizer, model = task.configure_optimizers(), torch.compile(task) if "compiled" in mode else task
    y = torch.randn(batch, 1, *task.geometry.sinogram_shape, device=task.device)
    targets = torch.randn(batch, 2, device=task.device)
    optimizer.set_progress(0)

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast(task.device.type, torch.bfloat16, enabled="bf16" in mode):
            loss = (model(y) - targets).square().mean()
        loss.backward()
        optimizer.step()

    return step


def measure(device: str, batch: int, mode: str = "", **settings: int) -> list[float]:
    """Seconds of a step and of 40 GFLOP of matrix products, and the GB that the steps add."""
    make_step(make_task().to(device), 1)()  # loads what any step needs
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    step, matrix = make_step(make_task(**settings).to(device), batch, mode), torch.randn(1000, 1000, device=device)
    out = torch.empty_like(matrix)
    times = seconds(step, lambda: [torch.mm(matrix, matrix, out=out) for _ in range(20)])
    added = 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    return [*times, (torch.cuda.max_memory_allocated() if device == "cuda" else added) / 1e9]


def main() -> None:
    """Print the tables. Each case runs in a process of its own."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--case", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.case:
        print(json.dumps(measure(args.device, **json.loads(args.case))))
        return

    def case(settings: dict[str, object]) -> list[float]:
        output, _, peak = run(__file__, "--device", args.device, "--case", json.dumps(settings))
        return [*json.loads(output.splitlines()[-1]), peak]

    header("Training step", "ms", "40 GFLOP, ms", "Ratio", "Peak GB of the process", "GB of the step")
    modes = ["", "bf16", "compiled", "compiled bf16"] if args.device == "cuda" else [""]
    for name, settings in CASES.items():
        for mode in modes if "kind" not in settings else [""]:
            step, products, added, peak = case({**settings, "mode": mode})
            row(f"{name} {mode}".strip(), 1e3 * step, 1e3 * products, step / products, peak, added)

    header("Ten times the", "Time, times", "Memory of the step, times")
    base = case(BASE)
    for name, key in TENFOLD.items():
        larger = case({**BASE, key: 10 * BASE[key]})
        row(name, larger[0] / base[0], larger[2] / base[2])

    header("Prediction with the `tubes` model", "ms")
    task = make_task(n_points=32).to(args.device).eval()
    for batch in (1, 64):
        y = torch.randn(batch, 1, 2, 200, device=args.device)
        with torch.no_grad():
            row(f"{batch} scan(s)", 1e3 * seconds(lambda y=y: task(y))[0])


if __name__ == "__main__":
    main()
