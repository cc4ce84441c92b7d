version: 1
nodes: {hosts: "n[0-3]", cores: 2}
