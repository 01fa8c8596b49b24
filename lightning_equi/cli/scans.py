"""``inspect`` and ``reconstruct``."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
import yaml
from jsonargparse import ArgumentParser, Namespace
from tqdm.auto import tqdm

from lightning_equi.backends import Backend, TorchBackend
from lightning_equi.errors import check_count
from lightning_equi.files import atomic, check_output, existing
from lightning_equi.geometry import Beam
from lightning_equi.io.images import check_format, write_images
from lightning_equi.io.options import ScanOptions
from lightning_equi.io.scan import Scan, read_scan
from lightning_equi.operators import RayTransform, fbp, sirt
from lightning_equi.operators.filtered import Window


def _parser(command: str) -> ArgumentParser:
    parser = ArgumentParser(prog=f"lightning-equi {command}", usage="%(prog)s FILE [options]")
    parser.add_argument(
        "file", type=str, help="A scan: HDF5, NeXus, MATLAB, NumPy, TIFF, or a folder of TIFF projections."
    )
    parser.add_argument(
        "--output", type=str | None, help="The picture to write. By default it is named after the scan."
    )
    parser.add_argument("--overwrite", action="store_true", help="Replace the output if it exists.")
    if command == "reconstruct":
        parser.add_argument("--method", type=Literal["fbp", "sirt"], default="fbp", help="The algorithm.")
        parser.add_argument("--window", type=Window, default="ramp", help="FBP's filter.")
        parser.add_argument("--n_iter", type=int, default=100, help="SIRT's iterations.")
        parser.add_argument("--nonnegative", action="store_true", help="Keep SIRT's image from going negative.")
        parser.add_argument("--backend", type=Backend | None, help="SIRT's projector, such as AstraBackend.")
        parser.add_argument("--device", type=Literal["auto", "cpu", "cuda"], default="auto", help="Where to compute.")
    parser.add_class_arguments(ScanOptions)
    return parser


def _output(options: Namespace, ending: str) -> Path:
    """A name that the user chose must be free. The default one is numbered until it is."""
    source = existing(options.file)
    inputs = [source, *(Path(v) for v in (options.flat, options.dark) if isinstance(v, str))]
    if options.output is not None:
        return check_output(
            options.output, options.overwrite, [*inputs, *(source.rglob("*") if source.is_dir() else [])]
        )
    names = (Path(f"{source.resolve().stem}{f'-{n}' if n else ''}_{ending}") for n in itertools.count())
    return next(name for name in names if options.overwrite or not name.exists())


def geometry_block(beam: Beam) -> str:
    """The geometry as YAML, to go at the top level of a config."""
    args: dict[str, Any] = {name: value for name, value in beam.init_args.items() if name not in ("grid", "angles_rad")}
    args = {name: float(f"{value:.9g}") if isinstance(value, float) else value for name, value in args.items()}
    args["grid"] = {"shape": beam.grid.shape[0], "extent": float(f"{beam.grid.extent:.9g}")}
    args["angles_deg"] = [round(angle, 5) for angle in args.pop("angles_deg")]
    geometry = {"class_path": f"lightning_equi.{type(beam).__name__}", "init_args": args}
    return yaml.safe_dump(
        {"data": {"init_args": {"operator": {"geometry": geometry}}}},
        sort_keys=False,
        default_flow_style=None,
        width=110,
    )


def _inspect(scan: Scan, output: Path) -> None:
    from lightning_equi.io.preview import preview

    beam, angles = scan.geometry, scan.geometry.angles.rad2deg()
    facts = [
        f"{scan.path.name!r}: {scan.format}",
        f"{len(scan.slices)} of {scan.n_slices} slice(s) read, {len(angles)} views of {beam.n_detectors} cells",
        f"angles from {angles[0]:g} to {angles[-1]:g} degrees; lengths in {scan.length_unit}",
        f"line integrals from {scan.sinogram.min():.4g} to {scan.sinogram.max():.4g}",
        *scan.notes,
        f"picture: {output}",
    ]
    with atomic(output) as partial:
        preview(scan).savefig(partial, format=output.suffix[1:].lower() or "png", dpi=100)
    print("".join(f"# {fact}\n" for fact in facts) + geometry_block(beam), end="")


def _slices(scan: Scan, operator: RayTransform, options: Namespace) -> Iterator[np.ndarray]:
    device = options.device if options.device != "auto" else "cuda" if torch.cuda.is_available() else "cpu"
    size = math.prod(scan.geometry.grid.shape) + math.prod(scan.geometry.sinogram_shape)
    with tqdm(total=len(scan.slices), desc=options.method.upper(), unit="slice") as bar:
        for part in scan.sinogram[:, 0].split(max(1, min(16, (1 << 24) // size))):
            if options.method == "fbp":
                images = fbp(operator, part.to(device), options.window)
            else:
                images = sirt(operator, part.to(device), options.n_iter, options.nonnegative, progress=True)
            bar.update(len(part))
            yield from images.numpy(force=True)


def run(command: str, args: list[str]) -> int:
    """Read a scan, then describe or reconstruct it."""
    parser = _parser(command)
    options = parser.instantiate_classes(parser.parse_args(args))
    output = _output(options, "scan.png" if command == "inspect" else f"{options.method}.tif")
    check_format(output, 1)
    scan = read_scan(options.file, verbose=False, **{name: options[name] for name in vars(ScanOptions())})
    if command == "inspect":
        _inspect(scan, output)
        return 0
    check_format(output, len(scan.slices))
    check_count("n_iter", options.n_iter)
    print("\n".join(scan.notes))
    operator = RayTransform(scan.geometry, options.backend or TorchBackend())
    operator.check_fits(scan.sinogram[:1])
    write_images(output, _slices(scan, operator, options), (len(scan.slices), *scan.geometry.grid.shape))
    print(f"Wrote {len(scan.slices)} slice(s) to {output}, as attenuation per {scan.length_unit.removesuffix('s')}")
    return 0
