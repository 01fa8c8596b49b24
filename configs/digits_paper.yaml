# base: digits
# The paper's own network and recipe. It is meant for a GPU.
trainer:
  max_epochs: 400
model:
  init_args:
    network:
      class_path: lightning_equi.PaperNet
      init_args: {out_channels: 10, n_points: 2000, radius: 2.0, width: 0.5}
    augment: false
data:
  init_args: {batch_size: 14}
optimizer:
  class_path: torch.optim.AdamW
  init_args: {lr: 1.0e-3, weight_decay: 0.02}
lr_scheduler:
  class_path: torch.optim.lr_scheduler.StepLR
  init_args: {step_size: 30, gamma: 0.86}
