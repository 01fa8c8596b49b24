"""Project a disc, add photon noise, and reconstruct it by FBP and SIRT."""

import lightning_equi as le

grid = le.Grid(shape=128, extent=40.0)  # mm
geometry = le.FanBeam(
    angles_deg=list(range(0, 360, 4)),
    n_detectors=192,
    detector_spacing=0.5,
    source_distance=200.0,
    detector_distance=100.0,
    grid=grid,
)
operator = le.RayTransform(geometry)  # or backend=le.AstraBackend()

radius = grid.centres().norm(dim=-1)
sinogram = le.PoissonNoise(photons=1e5)(operator(0.02 * (radius < 12)))
for name, image in (("FBP", le.fbp(operator, sinogram)), ("SIRT", le.sirt(operator, sinogram, n_iter=100))):
    print(f"{name}: {image[radius < 10].mean():.4f} per mm inside the disc; the truth is 0.0200")
