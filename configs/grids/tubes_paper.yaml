# Table 1 with the paper's networks and recipe. It is meant for a GPU.
config: tubes_paper
metric: mse
scale: 1000
methods:
  PaperNet: {}
  SirtGCNN:
    options:
      model.network: SirtGCNN
      model.network.width: 32
      model.network.n_iter: 5
      model.network.image_size: 129
      model.network.crop: 10
  SirtLieConv:
    options: {model.network: SirtLieConv, model.network.n_iter: 5, model.network.n_blocks: 3, model.network.crop: 2}
  SinogramCNN:
    options: {model.network: SinogramCNN, model.network.channels: 64}
  SinogramMLP:
    options: {model.network: SinogramMLP, model.network.width: 1024}
settings:
  "1,000": {data.n_train: 1000}
  "2,000": {data.n_train: 2000}
  "4,000": {data.n_train: 4000}
  "8,000": {data.n_train: 8000}
