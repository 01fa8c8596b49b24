# Rotated MNIST digits from nine noisy fan-beam views. MNIST is downloaded once, unless --data.root names its folder.
trainer:
  max_epochs: 20
model:
  class_path: lightning_equi.Classification
  init_args:
    network:
      class_path: lightning_equi.SinogramNet
      init_args:
        out_channels: 10
data:
  class_path: lightning_equi.DigitsDataModule
  init_args:
    operator:
      class_path: lightning_equi.RayTransform
      init_args:
        backend: TorchBackend
        geometry:
          class_path: lightning_equi.FanBeam
          init_args:
            angles_deg: [0, 40, 80, 120, 160, 200, 240, 280, 320]
            n_detectors: 29
            detector_spacing: 0.2
            source_distance: 3.0
            detector_distance: 3.0
            grid: {shape: 29, extent: 4.0}
    variant: rotated
    noise:
      class_path: lightning_equi.GaussianNoise
      init_args: {sigma: 0.213}
