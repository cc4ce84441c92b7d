# Three nodes, each with 2 TiB of storage on its own rack's rabbit. They may lie in one rack or in
# three, and other jobs share the rabbits.
resources:
  - type: slot
    count: 3
    label: task
    with:
      - type: node
        count: 1
        with:
          - {type: core, count: 1}
      - type: rabbit
        count: 1
        exclusive: false
        with:
          - {type: ssd, count: 2048}
