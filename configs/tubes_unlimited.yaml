# base: tubes
# New tubes in every step, as with a simulator. There is nothing to overfit, so there is no augmentation.
trainer:
  max_epochs: 150
  check_val_every_n_epoch: 30
model:
  init_args:
    network:
      init_args: {n_points: 64}
    augment: false
    lr: 0.015
data:
  init_args: {unlimited: true, n_train: 8000, batch_size: 64}
