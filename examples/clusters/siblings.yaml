# Two racks, each with two large nodes and a small one.
version: 1
name: c0
hardware:
  large: {sockets: 2, cores: 40, memory: 192 GB}
  small: {cores: 4, memory: 32 GB}
racks:
  names: rack[0-1]
  nodes:
    - {hosts: "large[0-3]", hardware: large}
    - {hosts: "small[0-1]", hardware: small}
