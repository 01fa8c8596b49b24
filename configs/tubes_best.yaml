# base: tubes
trainer:
  max_epochs: 400
