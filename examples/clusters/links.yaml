# GPUs linked in pairs, a fat tree of two levels, and two power supplies that cut across it.
version: 1
name: c0
groups:
  type: switch
  names: leaf[0-1]
  nodes:
    hosts: n[0-7]
    sockets: 2
    cores: 16
    gpus: 4
    gpu_links:
      - {between: 0-1, bandwidth: 100 GB/s}
      - {between: 2-3, bandwidth: 100 GB/s}
links:
  - {switch: leaf0, to: "n[0-3]", bandwidth: 200 Gb/s}
  - {switch: leaf1, to: "n[4-7]", bandwidth: 200 Gb/s}
  - {switch: "spine[0-1]", to: "leaf[0-1]", bandwidth: 400 Gb/s}
pools:
  - {type: power, size: 6000, unit: W, count: 2, feeds: "n[0,2,4,6,1,3,5,7]"}
