#!/usr/bin/python3
"""A workflow whose allocation grows and shrinks with its stages. It needs python3-pmix.

    allot run --cluster examples/clusters/mixed-slots.yaml -- examples/python/workflow.py
"""

import json
import sys
from typing import Any

import pmix

Key = bytes | str
Attributes = dict[Key, int | str]

REQUEST_ID = "workflow"


def as_text(key: Key) -> str:
    return key.decode() if isinstance(key, bytes) else key


def to_infos(attributes: Attributes) -> list[dict[str, Any]]:
    """allot takes any number as text, so one PMIx type serves for all."""
    return [{"key": as_text(key), "value": str(value), "val_type": pmix.PMIX_STRING}
            for key, value in attributes.items()]


def find(infos: list[dict[str, Any]], key: Key) -> Any:
    return next(info["value"] for info in infos if as_text(info["key"]) == as_text(key))


class Allocation:
    def __init__(self, client: Any, attributes: Attributes) -> None:
        self.client = client
        self.answer: list[dict[str, Any]] = []
        self.request(pmix.PMIX_ALLOC_NEW, attributes)
        self.id: str = find(self.answer, pmix.PMIX_ALLOC_ID)

    def grow(self, more: Attributes) -> None:
        self.request(pmix.PMIX_ALLOC_EXTEND, {pmix.PMIX_ALLOC_ID: self.id, **more})

    def shrink(self, part: Attributes) -> None:
        """With no part named, this releases everything."""
        self.request(pmix.PMIX_ALLOC_RELEASE, {pmix.PMIX_ALLOC_ID: self.id, **part})

    def slots(self, label: str) -> list[dict[str, Any]]:
        slots = json.loads(self.query("allot.slots", {pmix.PMIX_ALLOC_ID: self.id}))
        return [slot for slot in slots if slot["label"] == label]

    def show(self, stage: str) -> None:
        nodes, slots, cores, names = (find(self.answer, key) for key in (
            pmix.PMIX_ALLOC_NUM_NODES, pmix.PMIX_NUM_SLOTS, pmix.PMIX_ALLOC_NUM_CPUS,
            pmix.PMIX_ALLOC_NODE_LIST))
        print(f"{stage:8} {nodes:2} nodes, {slots:3} slots, {cores:3} cores: {names}")

    def request(self, directive: int, attributes: Attributes) -> None:
        name: Attributes = {pmix.PMIX_ALLOC_REQ_ID: REQUEST_ID}
        status, self.answer = self.client.allocation_request(directive, to_infos(attributes | name))
        if status != pmix.PMIX_SUCCESS:
            # PMIx drops all data from a failed reply, so the reason takes a query.
            sys.exit(self.query(pmix.PMIX_QUERY_ALLOC_STATUS, name))

    def query(self, key: Key, qualifiers: Attributes) -> str:
        status, results = self.client.query(
            [{"keys": [as_text(key)], "qualifiers": to_infos(qualifiers)}])
        if status != pmix.PMIX_SUCCESS:
            sys.exit(f"{as_text(key)}: {self.client.error_string(status)}")
        return str(find(results, key))


def run(client: Any) -> None:
    # Being ephemeral, it is given back even if this program dies.
    allocation = Allocation(client, {"allot.label": "manager", pmix.PMIX_CPUS_PER_PROC: 2,
                                     pmix.PMIX_ALLOC_TIME: "10:00", "allot.ephemeral": "true"})
    allocation.show("start")

    allocation.grow({"allot.label": "simulation", pmix.PMIX_ALLOC_NUM_NODES: 3,
                     pmix.PMIX_NUM_SLOTS: 12, pmix.PMIX_CPUS_PER_PROC: 8, "allot.gpus": 1})
    allocation.show("simulate")
    simulations = allocation.slots("simulation")
    gpus = {(slot["node"], slot["gpus"]) for slot in simulations}
    print(f"  {len(simulations)} simulations have {len(gpus)} GPUs")

    # The analysis runs where the first simulation left its data.
    allocation.shrink({"allot.label": "simulation"})
    allocation.grow({"allot.label": "analysis", pmix.PMIX_HOST: simulations[0]["node"],
                     pmix.PMIX_CPUS_PER_PROC: 16, pmix.PMIX_ALLOC_MEM_SIZE: "64 GB"})
    allocation.show("analyse")

    allocation.shrink({"allot.label": "analysis"})
    allocation.show("report")
    allocation.shrink({})
    print("released")


def main() -> None:
    client = pmix.PMIxClient()
    status, _ = client.init([])
    if status != pmix.PMIX_SUCCESS:
        sys.exit(f"no PMIx server answers; try: allot run -- {sys.argv[0]}")
    try:
        run(client)
    finally:
        client.finalize([])


if __name__ == "__main__":
    main()
