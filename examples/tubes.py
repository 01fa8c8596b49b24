"""Measure tube walls from two X-ray views, then load the model and predict with intervals."""

import lightning as L

import lightning_equi as le

L.seed_everything(0)
geometry = le.FanBeam(
    angles_deg=[0, 85],
    n_detectors=200,
    detector_spacing=0.025,
    source_distance=3.0,
    detector_distance=3.0,
    grid=le.Grid(shape=129, extent=6.0),
)
data = le.TubesDataModule(le.RayTransform(geometry), n_train=1000, noise=le.GaussianNoise(sigma=0.14))
task = le.Regression(
    le.SinogramNet(geometry, out_channels=2, n_points=32),
    augment=le.Augmentation(mirror=True, tolerance_deg=30, shift=0.15, noise=0.5),
)
trainer = L.Trainer(max_epochs=50, check_val_every_n_epoch=10)
trainer.fit(task, datamodule=data)

model = le.load(trainer.checkpoint_callback.best_model_path)
sinogram, truth = data.samples("test")[0]
for name, value, half, true in zip(model.output_names, model(sinogram)[0], model.half_width(0.9), truth, strict=True):
    print(f"{name} = {value:.3f} ± {half:.3f}; the truth is {true:.3f}")
