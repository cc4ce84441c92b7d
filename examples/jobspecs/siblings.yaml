# Three different nodes in one rack: one gives a core, and two give 40 each.
resources:
  - type: rack
    count: 1
    with:
      - type: node
        count: 1
        with:
          - {type: core, count: 1}
      - type: node
        count: 2
        with:
          - {type: core, count: 40}
