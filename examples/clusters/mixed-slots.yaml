# 16 GPU nodes in two racks. ../jobspecs/mixed-slots.yaml takes 15 of them.
version: 1
name: c0
racks:
  names: rack[0-1]
  nodes:
    hosts: n[0-15]
    sockets: 2
    cores: 36
    memory: 256 GB
    gpus: {count: 4, vendor: nvidia, model: A100}
    nics: {fabric: infiniband, bandwidth: 200 Gb/s}
