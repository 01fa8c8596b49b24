# Table 1 of the paper: tube walls, over the number of training samples. Every method gets the preset's augmentation.
config: tubes
metric: mse
scale: 1000
options:
  trainer.max_time: "00:00:03:00"
  trainer.max_epochs: 100
methods:
  SinogramNet:
    tune: {model.lr: [0.03, 0.01, 0.09]}
  SirtGCNN:
    options: {model.network: SirtGCNN}
    tune: {model.lr: [0.03, 0.01, 0.09], model.network.n_iter: [20, 5, 80], model.network.image_size: [32, 48]}
  SirtLieConv:
    options: {model.network: SirtLieConv, model.network.n_points: 96}
    tune: {model.lr: [0.03, 0.01, 0.09], model.network.n_iter: [20, 5, 80]}
  SinogramCNN:
    options: {model.network: SinogramCNN}
    tune: {model.lr: [0.03, 0.01, 0.003]}
  SinogramMLP:
    options: {model.network: SinogramMLP, data.batch_size: 128}
    tune: {model.lr: [0.03, 0.01, 0.09]}
settings:
  "1,000": {data.n_train: 1000}
  "2,000": {data.n_train: 2000}
  "4,000": {data.n_train: 4000}
  "8,000": {data.n_train: 8000}
tuning:
  trainer.max_time: "00:00:00:15"
  data.n_train: 2000
