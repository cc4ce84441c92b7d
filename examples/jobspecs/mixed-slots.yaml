# On each of 15 nodes: a rank for each of four GPUs, and one rank on all the other cores.
resources:
  - type: node
    count: 15
    with:
      - type: slot
        count: 4
        label: gpu
        with:
          - {type: core, count: 1}
          - {type: gpu, count: 1}
      - type: slot
        count: 1
        label: rest
        with:
          - {type: core, count: 1+}
