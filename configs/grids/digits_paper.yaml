# Figure 5 with the paper's networks and recipe. It is meant for a GPU.
config: digits_paper
metric: accuracy
higher_is_better: true
scale: 100
methods:
  PaperNet: {}
  Affine2:
    options: {model.network.group: Affine2}
  SirtGCNN:
    options: {model.network: SirtGCNN, model.network.width: 32, model.network.n_iter: 5, model.network.crop: 10}
  SirtLieConv:
    options: {model.network: SirtLieConv, model.network.n_iter: 5, model.network.n_blocks: 3}
  SinogramCNN:
    options: {model.network: SinogramCNN, model.network.channels: 64}
  SinogramMLP:
    options: {model.network: SinogramMLP, model.network.width: 1024}
settings:
  2 views: {data.operator.geometry.angles_deg: [0, 90]}
  3 views: {data.operator.geometry.angles_deg: [0, 120, 240]}
  4 views: {data.operator.geometry.angles_deg: [0, 90, 180, 270]}
  5 views: {data.operator.geometry.angles_deg: [0, 72, 144, 216, 288]}
  9 views: {data.operator.geometry.angles_deg: [0, 40, 80, 120, 160, 200, 240, 280, 320]}
tests:
  rotated: {}
  linear: {data.test_variant: linear}
