# Three racks of four nodes. Each rack has a rabbit: storage that only its own nodes can reach.
version: 1
name: c0
racks:
  names: rack[0-2]
  rabbits:
    ssd: {count: 4, size: 2 TB, medium: nvme}
  nodes:
    hosts: n[0-11]
    sockets: 2
    cores: 32
    memory: 256 GB
