"""The clusters, jobspecs and command scripts that the benchmark runs."""

import json
import random
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CORES = 36
NODES_IN_RACK = 16
SSDS_IN_RACK = 16
SSD_GIB = 1024


def ask(kind: str, count: int | Json, *inside: Json, **options: Any) -> Json:
    """One entry of a jobspec's resources."""
    entry: Json = {"type": kind, "count": count}
    if inside:
        entry["with"] = list(inside)
    return entry | options


def slots(count: int, *inside: Json, label: str = "task") -> Json:
    return ask("slot", count, *inside, label=label)


def task(cores: int, gpus: int = 0) -> Json:
    return slots(1, ask("core", cores), *([ask("gpu", gpus)] if gpus else []))


def whole_nodes(count: int) -> Json:
    return ask("node", count, task(CORES), exclusive=True)


def nodes_with_storage(count: int) -> Json:
    return slots(count, ask("node", 1, ask("core", CORES)), ask("ssd", SSD_GIB))


class Jobspecs:
    """Saves jobspecs in a folder, complete with the parts that Fluxion insists on."""

    def __init__(self, folder: Path):
        self.folder = folder
        self.names: dict[str, str] = {}

    def allocate(self, *resources: Json, seconds: int = 3600) -> str:
        """The command that asks for these resources, to be run in the folder."""
        text = json.dumps({
            "version": 1,
            "resources": resources,
            "attributes": {"system": {"duration": seconds}},
            "tasks": [{"command": ["app"], "slot": "task", "count": {"per_slot": 1}}],
        })
        if text not in self.names:
            self.names[text] = f"j{len(self.names)}.json"
            (self.folder / self.names[text]).write_text(text)
        return f"match allocate {self.names[text]}"


class Graph:
    """A containment tree in JGF."""

    def __init__(self) -> None:
        self.vertices: list[Json] = []
        self.edges: list[Json] = []

    def add(self, parent: int | None, kind: str, number: int, rank: int = -1, **more: Any) -> int:
        serial = len(self.vertices)
        above = ""
        if parent is not None:
            above = self.vertices[parent]["metadata"]["paths"]["containment"]
            self.edges.append({"source": str(parent), "target": str(serial)})
        paths = {"containment": f"{above}/{kind}{number}"}
        metadata = {"type": kind, "id": number, "rank": rank, "paths": paths, "uniq_id": serial}
        self.vertices.append({"id": str(serial), "metadata": metadata | more})
        return serial


def write_jgf(path: Path, nodes: int) -> None:
    """Racks with shared storage, whose nodes have 4 and 8 GPUs by turns."""
    graph = Graph()
    root = graph.add(None, "cluster", 0)
    for first in range(0, nodes, NODES_IN_RACK):
        rack = graph.add(root, "rack", first // NODES_IN_RACK)
        for number in range(SSDS_IN_RACK):
            graph.add(rack, "ssd", number, size=SSD_GIB, unit="GiB")
        for rank in range(first, min(nodes, first + NODES_IN_RACK)):
            build, gpus = (("lean", 4), ("fat", 8))[rank % 2]
            node = graph.add(rack, "node", rank, rank, properties={build: ""})
            for kind, count in (("core", CORES), ("gpu", gpus)):
                for number in range(count):
                    graph.add(node, kind, number, rank)
    path.write_text(json.dumps({"graph": {"nodes": graph.vertices, "edges": graph.edges}}))


def write_cluster_file(path: Path, nodes: int, xml: Path | None = None) -> None:
    """The like of write_jgf's machine with sockets and rabbits, or else of nodes from `xml`."""
    hosts: list[Json] = [{"hosts": f"n[0-{nodes - 1}]", "xml": str(xml)}] if xml else [
        {"hosts": f"{build}[0-{nodes // 2 - 1}]", "sockets": 2, "cores": CORES, "gpus": gpus}
        for build, gpus in (("lean", 4), ("fat", 8))
    ]
    racks = {
        "names": f"rack[0-{nodes // NODES_IN_RACK - 1}]",
        "rabbits": {"ssd": SSDS_IN_RACK * SSD_GIB},
        "nodes": hosts,
    }
    path.write_text(json.dumps({"version": 1, "racks": racks}))


def turnover(dice: random.Random, choices: list[str], arrivals: int, at_once: int) -> list[str]:
    """Jobs arrive one by one. Once `at_once` have, a random one ends before each arrival."""
    script = []
    alive: list[int] = []
    for job in range(1, arrivals + 1):
        if len(alive) == at_once:
            script.append(f"cancel {alive.pop(dice.randrange(at_once))}")
        alive.append(job)
        script.append(dice.choice(choices))
    return script


def peer_scripts(jobspecs: Jobspecs, nodes: int) -> dict[str, list[str]]:
    """The workloads that allot and Fluxion both run."""
    dice = random.Random(1)
    allocate = jobspecs.allocate
    small = [allocate(task(*size)) for size in ((1, 0), (2, 0), (4, 0), (8, 0), (4, 1))]
    whole = [allocate(whole_nodes(count)) for count in (1, 2, 4, 8, 32)]
    stored = [allocate(nodes_with_storage(count)) for count in (1, 4, 16)]
    every_gpu = allocate(slots(nodes * 3 // 2, ask("core", CORES // 2), ask("gpu", 4)))
    return {
        "small": turnover(dice, small, 8000, 4000),
        # The mean job has 9.4 nodes, so this keeps the machine four fifths full.
        "nodes": turnover(dice, whole, 1000, nodes * 8 // 94),
        "wide": [line for job in range(1, 6) for line in (every_gpu, f"cancel {job}")],
        "storage": turnover(dice, stored, 500, nodes // 10),
        "refuse": [allocate(ask("node", nodes, task(30)))] + [allocate(task(8))] * 500,
    }


def random_load(jobspecs: Jobspecs, nodes: int, gpus_pinned: int = 0) -> list[str]:
    """Pins a core on each node, fills the rest with odd jobs, and ends a third at random."""
    dice = random.Random(nodes)
    sizes = [(cores, gpus) for cores in (3, 5, 7, 11, 13, 17) for gpus in (0, 0, 1, 2)]
    choices = [jobspecs.allocate(task(*size)) for size in sizes]
    jobs = nodes * (CORES - 1) * len(sizes) // sum(cores for cores, _ in sizes)
    ended = dice.sample(range(2, jobs + 2), jobs // 3)
    return ([jobspecs.allocate(ask("node", nodes, task(1, gpus_pinned)))] +
            dice.choices(choices, k=jobs) + [f"cancel {job}" for job in ended])
