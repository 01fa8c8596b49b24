# A template for your own arrays: give --data.sinograms FILE.npz, and change the scanner and out_channels.
# The scanner here is that of the Helsinki Tomography Challenge 2022, in mm, with three views and cells binned by 4.
trainer:
  max_epochs: 40
model:
  class_path: lightning_equi.Classification  # for values, lightning_equi.Regression
  init_args:
    network:
      class_path: lightning_equi.SinogramNet
      init_args:
        out_channels: 18  # classes, or values
data:
  class_path: lightning_equi.ArrayDataModule
  init_args:
    sinograms: null  # an .npz file with `sinograms` (N, views, detectors) and `targets`
    test_sinograms: null
    operator:
      class_path: lightning_equi.RayTransform
      init_args:
        backend: TorchBackend
        geometry:
          class_path: lightning_equi.FanBeam
          init_args:
            angles_deg: [0, 120, 240]
            n_detectors: 140
            detector_spacing: 0.8
            source_distance: 410.66
            detector_distance: 143.08
            grid: {shape: 128, extent: 75.94}
