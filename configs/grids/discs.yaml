# Measured discs at unseen orientations. Give --data.sinograms train.npz --data.test_sinograms test.npz.
config: parts
metric: accuracy
higher_is_better: true
scale: 100
options:
  trainer.max_time: "00:00:03:00"
  trainer.max_epochs: 100
  trainer.check_val_every_n_epoch: 5
  model.augment: Augmentation  # the scanner's own turns, for every method
methods:
  SinogramNet:
    tune: {model.lr: [0.03, 0.01, 0.09]}
  SirtGCNN:
    options: {model.network: SirtGCNN}
    tune: {model.lr: [0.03, 0.01, 0.09], model.network.n_iter: [20, 5, 80], model.network.image_size: [32, 48]}
  SirtLieConv:
    options: {model.network: SirtLieConv}
    tune: {model.lr: [0.03, 0.01, 0.09], model.network.n_iter: [20, 5, 80]}
  SinogramCNN:
    options: {model.network: SinogramCNN}
    tune: {model.lr: [0.03, 0.01, 0.003]}
  SinogramMLP:
    options: {model.network: SinogramMLP, data.batch_size: 128}
    tune: {model.lr: [0.03, 0.01, 0.09]}
settings:
  3 views: {}
tuning:
  trainer.max_time: "00:00:00:15"
