# Wall thickness of simulated tubes from two noisy fan-beam views.
trainer:
  max_epochs: 50
  check_val_every_n_epoch: 10
model:
  class_path: lightning_equi.Regression
  init_args:
    network:
      class_path: lightning_equi.SinogramNet
      init_args:
        out_channels: 2
        n_points: 32
    augment:
      class_path: lightning_equi.Augmentation
      init_args: {mirror: true, tolerance_deg: 30, shift: 0.15, noise: 0.5}
data:
  class_path: lightning_equi.TubesDataModule
  init_args:
    operator:
      class_path: lightning_equi.RayTransform
      init_args:
        backend: TorchBackend
        geometry:
          class_path: lightning_equi.FanBeam
          init_args:
            angles_deg: [0, 85]
            n_detectors: 200
            detector_spacing: 0.025
            source_distance: 3.0
            detector_distance: 3.0
            grid: {shape: 129, extent: 6.0}
    n_train: 1000
    noise:
      class_path: lightning_equi.GaussianNoise
      init_args: {sigma: 0.14}
