# Figure 5 of the paper: every method, trained on rotated digits, over the number of views.
config: digits
metric: accuracy
higher_is_better: true
scale: 100
options:
  trainer.max_time: "00:00:03:00"
  trainer.max_epochs: 100
  trainer.check_val_every_n_epoch: 5
  data.n_test: 5000
  model.augment: Augmentation  # the scanner's own turns, for every method
methods:  # a rate of 0.09 wins short trials, but can diverge in the graph networks, which have no normalisation
  SinogramNet:
    tune: {model.lr: [0.03, 0.01]}
  Affine2:
    options: {model.network.group: Affine2}
    tune: {model.lr: [0.03, 0.01]}
  SirtGCNN:
    options: {model.network: SirtGCNN}
    tune: {model.lr: [0.03, 0.01, 0.09], model.network.n_iter: [20, 5, 80]}
  SirtLieConv:
    options: {model.network: SirtLieConv}
    tune: {model.lr: [0.03, 0.01], model.network.n_iter: [20, 5, 80]}
  SinogramCNN:
    options: {model.network: SinogramCNN, data.batch_size: 64}
    tune: {model.lr: [0.03, 0.01, 0.003]}
  SinogramMLP:
    options: {model.network: SinogramMLP, data.batch_size: 128}
    tune: {model.lr: [0.03, 0.01, 0.09]}
settings:
  2 views: {data.operator.geometry.angles_deg: [0, 90]}
  4 views: {data.operator.geometry.angles_deg: [0, 90, 180, 270]}
  9 views: {data.operator.geometry.angles_deg: [0, 40, 80, 120, 160, 200, 240, 280, 320]}
tests:
  rotated: {}
  linear: {data.test_variant: linear}
tuning:
  trainer.max_time: "00:00:00:15"
  data.operator.geometry.angles_deg: [0, 90, 180, 270]
