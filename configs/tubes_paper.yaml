# base: tubes
# The paper's own network and recipe. It is meant for a GPU.
trainer:
  max_epochs: 3000
  check_val_every_n_epoch: 1
model:
  init_args:
    network:
      class_path: lightning_equi.PaperNet
      init_args: {out_channels: 2, n_points: 2700, radius: 3.0, width: 0.8}
    loss: huber
    augment: false
data:
  init_args: {n_val: 500, batch_size: 8}
optimizer:
  class_path: torch.optim.AdamW
  init_args: {lr: 1.0e-3, weight_decay: 0.01}
lr_scheduler:
  class_path: torch.optim.lr_scheduler.StepLR
  init_args: {step_size: 50, gamma: 0.96}
