# The nine-view models of the grid `digits`, tested on other scanners with no retraining.
base: digits
settings:
  9 views: {data.operator.geometry.angles_deg: [0, 40, 80, 120, 160, 200, 240, 280, 320]}
tests:
  its own: {}
  12 views:
    new_scanner: true
    data.operator.geometry.angles_deg: [0, 30, 60, 90, 120, 150, 180, 210, 240, 270, 300, 330]
  parallel:
    new_scanner: true
    data.operator.geometry:
      class_path: lightning_equi.ParallelBeam
      init_args: {detector_spacing: 0.1}
  wider cells:
    new_scanner: true
    data.operator.geometry.n_detectors: 22
    data.operator.geometry.detector_spacing: 0.27
  2 views missing:
    new_scanner: true
    data.operator.geometry.angles_deg: [0, 40, 120, 160, 200, 280, 320]
