# Two slots on a node that has exactly four GPUs, never on one that has eight.
resources:
  - type: node
    count: 1
    constraints: gpus=4
    with:
      - type: slot
        count: 2
        label: task
        with:
          - {type: core, count: 18}
          - {type: gpu, count: 2}
