#!/usr/bin/python3
"""An allocation that grows and shrinks with a program's stages. It starts no process.

    allot run --cluster examples/clusters/mixed-slots.yaml -- examples/python/stages.py
"""

import allot


def show(stage: str, allocation: allot.Allocation) -> None:
    slots = allocation.slots()
    cores = sum(len(slot.cpus) for slot in slots)
    print(f"{stage:8} {len(slots):2} slots, {cores:2} cores, on {','.join(allocation.nodes)}")


with allot.allocate(cores=2, label="manager", time="10m") as allocation:
    show("start", allocation)

    allocation.extend(nodes=3, slots=12, cores=8, gpus=1, label="simulation")
    show("simulate", allocation)
    data_node = allocation.slots("simulation")[0].node

    # The analysis runs where the first simulation left its data.
    allocation.release(label="simulation")
    allocation.extend(hosts=data_node, cores=16, memory="64G", label="analysis")
    show("analyse", allocation)
