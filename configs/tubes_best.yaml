# base: tubes
# The most accurate recipe for a fixed set of samples, of any size: --data.n_train 8000
trainer:
  max_epochs: 100
  check_val_every_n_epoch: 20
