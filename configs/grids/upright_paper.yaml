# Figure 4 with the paper's network and recipe. It is meant for a GPU.
base: digits_paper
options:
  data.variant: upright
  data.n_train: 50000
  data.n_val: 10000
  trainer.max_epochs: 90
methods:
  PaperNet: {}
  Affine2:
    options: {model.network.group: Affine2}
tests:
  upright: {}
  rotated: {data.test_variant: rotated}
  linear: {data.test_variant: linear}
