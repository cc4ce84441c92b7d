# 150 nodes of 4 GPUs and 150 of 8. Each gets the property gpus=4 or gpus=8 from its hardware.
version: 1
name: c0
hardware:
  lean: {sockets: 2, cores: 36, memory: 256 GB, gpus: {count: 4, vendor: nvidia, model: A100}}
  fat: {sockets: 2, cores: 36, memory: 512 GB, gpus: {count: 8, vendor: nvidia, model: H100}}
racks:
  names: rack[0-9]
  nodes:
    - {hosts: "fat[0-149]", hardware: fat, properties: [nvswitch]}
    - {hosts: "lean[0-149]", hardware: lean}
queues:
  batch: {default: true}
  debug: {requires: gpus=4, max_nodes: 4, max_time: 1h, default_time: 15m}
