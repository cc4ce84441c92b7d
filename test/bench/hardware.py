"""The cost of asking for hardware, against plain requests of the same size."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from parts import MOST_NODES, USUAL_NODES, Bench, request_cost, side_by_side
from programs import Matcher, allot_match
from report import duration, figure, table
from workloads import NODES_IN_RACK, Json, ask, slots

CORES = 36
FEW_CORES = 8


@dataclass
class Kind:
    name: str
    request: Json
    plain: Json
    system: Json = field(default_factory=dict)


def nodes(count: int) -> Json:
    return slots(count, ask("node", 1))


def ranks(count: int, *beside_a_core: Json) -> Json:
    return slots(count, ask("core", 1), *beside_a_core)


GPU = ask("gpu", 1)
KINDS = [
    Kind("GPU memory", ranks(2, ask("gpu", 1, constraints="memory>=40G")), ranks(2, GPU)),
    Kind("GPU model", ranks(2, ask("gpu", 1, constraints="model~=a100")), ranks(2, GPU)),
    Kind("share of a GPU", ranks(2, {"type": "gpu", "count": 0.25}), ranks(2, GPU)),
    Kind("nearest NIC", ranks(2, GPU, ask("nic", 1, exclusive=False, nearest=True)),
         ranks(2, GPU)),
    Kind("all memory", ranks(4, {"type": "memory", "count": "all"}), ranks(4, ask("memory", 4))),
    Kind("within a rack", nodes(8), nodes(8), {"within": "rack"}),
    Kind("within a NUMA domain", ranks(8), ranks(8), {"within": "numa"}),
    Kind("spread over racks", nodes(8), nodes(8), {"spread": "rack"}),
    Kind("near, one rack", nodes(8), nodes(8), {"near": "rack"}),
    Kind("near, several racks", nodes(40), nodes(40), {"near": "rack"}),
    # Only one node has more than CORES.
    Kind("uneven spread", ask("node", 2, ranks(CORES + 4) | {"uneven": True}),
         ask("node", 2, ranks(CORES))),
]


def write_cluster(path: Path, size: int) -> None:
    def hosts(names: str, cores: int, model: str, memory: str) -> Json:
        return {"hosts": names, "sockets": 2, "numa": 1, "cores": cores, "memory": 256,
                "gpus": {"count": 4, "vendor": "nvidia", "model": model, "memory": memory},
                "nics": {"fabric": "infiniband", "count": 2, "in": "numa"}}

    half, last = size // 2, size - NODES_IN_RACK
    racks = [
        {"names": f"a[1-{half // NODES_IN_RACK}]",
         "nodes": hosts(f"n[0-{half - 1}]", CORES, "V100", "16G")},
        {"names": f"b[1-{(last - half) // NODES_IN_RACK}]",
         "nodes": hosts(f"n[{half}-{last - 1}]", CORES, "A100", "80G")},
        {"names": "c", "nodes": [hosts(f"n[{last}-{size - 2}]", CORES, "A100", "80G"),
                                 hosts(f"n{size - 1}", 2 * CORES, "A100", "80G")]},
    ]
    path.write_text(json.dumps({"version": 1, "racks": racks}))


def command(folder: Path, name: str, request: Json, **system: object) -> str:
    text = json.dumps({"resources": [request], "attributes": {"system": system}})
    (folder / f"{name}.json").write_text(text)
    return f"match allocate {name}.json"


def use_at_random(matcher: Matcher, folder: Path, size: int) -> None:
    """Leaves a few cores in use on a random half of the nodes, so that no rack is idle."""
    dice = random.Random(size)
    for cores in range(1, FEW_CORES + 1):
        used = sorted(dice.sample(range(size - 1), size // 12))
        matcher.run([command(folder, f"load{size}-{cores}", ask("node", len(used), ranks(cores)),
                             constraints=f"host:n[{','.join(map(str, used))}]")])


WriteCluster = Callable[[Path, int], None]


def compare_kinds(bench: Bench, title: str, kinds: list[Kind], write: WriteCluster,
                  write_plain: WriteCluster) -> str:
    """The plain requests are made on a cluster of their own."""
    def start(name: str, writer: WriteCluster, size: int) -> Matcher:
        writer(bench.folder / name, size)
        return allot_match(bench.build, bench.folder / name)

    rows = [["machine", "request", "plain", f"{USUAL_NODES:,} nodes", "against plain",
             f"{MOST_NODES:,} nodes", "against small"]]
    against_plain, against_small = {}, {}
    with (start("plain.json", write_plain, USUAL_NODES) as bare,
          start("small.json", write, USUAL_NODES) as small,
          start("large.json", write, MOST_NODES) as large):
        for machine in ("empty", "used"):
            if machine == "used":
                use_at_random(bare, bench.folder, USUAL_NODES)
                use_at_random(small, bench.folder, USUAL_NODES)
                use_at_random(large, bench.folder, MOST_NODES)
            for number, kind in enumerate(kinds):
                asked = command(bench.folder, f"kind{number}", kind.request, **kind.system)
                plain = command(bench.folder, f"plain{number}", kind.plain)
                base, few, many = side_by_side(7, [request_cost(bare, plain, True),
                                                   request_cost(small, asked, True),
                                                   request_cost(large, asked, True)])
                name = f"{machine}, {kind.name}"
                against_plain[name], against_small[name] = few / base, many / few
                rows.append([machine, kind.name, duration(base), duration(few),
                             f"{figure(few / base)}×", duration(many), f"{figure(many / few)}×"])

    for what, goal, ratios in (("a plain request", 3, against_plain),
                               (f"{USUAL_NODES:,} nodes, on {MOST_NODES:,}", 2, against_small)):
        worst = max(ratios, key=ratios.__getitem__)
        bench.targets.at_most(f"{title} against {what}, worst ({worst})", goal, ratios[worst])
    return table(rows)


def hardware(bench: Bench) -> str:
    """Each way to ask for hardware, on an empty and on a randomly used machine."""
    return compare_kinds(bench, "hardware", KINDS, write_cluster, write_cluster)
