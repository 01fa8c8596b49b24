# An overlay for one process on each GPU: lightning-equi fit -c tubes -c ddp
# Without GPUs it starts one process, unless --trainer.devices says otherwise.
trainer:
  strategy: ddp
  devices: auto
  num_nodes: 1
