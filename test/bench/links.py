"""The cost of links and of pools outside the nodes, against plain requests where there are none."""

import json
from pathlib import Path

from hardware import CORES, Kind, compare_kinds, nodes, ranks
from parts import Bench
from workloads import NODES_IN_RACK, Json, ask, slots

LEAVES_IN_POD = 16
NODES_ON_SUPPLY = 32
# Two groups of four, and a link from each GPU to one of the other group.
CUBE = [{"between": gpus, "bandwidth": "25 GB/s"}
        for gpus in ("0-3", "4-7", "0,4", "1,5", "2,6", "3,7", "0,1", "2,3", "4,5", "6,7")]


def gpus(count: int) -> Json:
    return ranks(1, ask("gpu", count))


KINDS = [
    Kind("one GPU", gpus(1), gpus(1)),
    Kind("the best two GPUs", gpus(2), gpus(2)),
    Kind("the best four GPUs", gpus(4), gpus(4)),
    Kind("four linked GPUs", gpus(4), gpus(4), {"gpus_linked": True}),
    Kind("one hop", nodes(4), nodes(4), {"max_hops": 1}),
    Kind("three hops", nodes(40), nodes(40), {"max_hops": 3}),
    Kind("near, one switch", nodes(4), nodes(4), {"near": "switch"}),
    Kind("near, several switches", nodes(40), nodes(40), {"near": "switch"}),
    Kind("licences", slots(4, ranks(1), ask("license", 1)), ranks(4)),
]
FED_KINDS = [Kind("power", slots(4, ask("node", 1), ask("power", 300)), nodes(4))]


def plain_cluster(size: int) -> Json:
    return {"version": 1,
            "groups": {"type": "switch", "names": f"leaf[0-{size // NODES_IN_RACK - 1}]",
                       "nodes": {"hosts": f"n[0-{size - 1}]", "sockets": 2, "cores": CORES,
                                 "memory": 256, "gpus": 8}}}


def write_plain(path: Path, size: int) -> None:
    path.write_text(json.dumps(plain_cluster(size)))


def write_linked(path: Path, size: int) -> None:
    """A fat tree of three levels."""
    cluster = plain_cluster(size)
    cluster["groups"]["nodes"]["gpu_links"] = CUBE
    cluster["pools"] = {"type": "license", "size": 1000, "unit": "seats"}
    leaves = size // NODES_IN_RACK
    cluster["links"] = []
    for first in range(0, leaves, LEAVES_IN_POD):
        last = min(first + LEAVES_IN_POD, leaves) - 1
        cluster["links"] += [{"switch": f"pod{first}-[0-3]", "to": f"leaf[{first}-{last}]"},
                             {"switch": "core[0-3]", "to": f"pod{first}-[0-3]"}]
    path.write_text(json.dumps(cluster))


def write_fed(path: Path, size: int) -> None:
    supplies = {"type": "power", "count": size // NODES_ON_SUPPLY, "size": 8000, "unit": "W",
                "feeds": f"n[0-{size - 1}]"}
    path.write_text(json.dumps(plain_cluster(size) | {"pools": supplies}))


def links(bench: Bench) -> str:
    """Linked GPUs, hops, licences and feeds, on an empty and on a randomly used machine."""
    return (compare_kinds(bench, "links or licences", KINDS, write_linked, write_plain) + "\n" +
            compare_kinds(bench, "feeds", FED_KINDS, write_fed, write_plain))
