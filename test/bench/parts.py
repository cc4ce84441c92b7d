"""The parts of the benchmark. Each returns its table, and adds its verdicts to the targets."""

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import Callable, Sequence

import workloads
from programs import Matcher, Server, allot_match, resource_query
from report import Curve, Targets, duration, figure, megabytes, table
from workloads import Json, ask, nodes_with_storage, slots, task, whole_nodes

USUAL_NODES = 1024
MOST_NODES = 100_000
SIZES = (256, USUAL_NODES, 4096, 16_384, MOST_NODES)
# Beyond this Fluxion needs gigabytes, and most of a minute to load.
FLUXION_SIZES = SIZES[:3]
WAITERS = 10_000


@dataclass
class Bench:
    build: Path
    folder: Path
    fluxion: Path | None
    topology: Path | None
    traces: Path | None = None
    targets: Targets = field(default_factory=Targets)
    curves: list[Curve] = field(default_factory=list)

    @cached_property
    def jobspecs(self) -> workloads.Jobspecs:
        return workloads.Jobspecs(self.folder)

    def jgf(self, nodes: int) -> Path:
        path = self.folder / f"graph{nodes}.json"
        if not path.exists():
            workloads.write_jgf(path, nodes)
        return path

    def cluster_file(self, nodes: int, xml: Path | None = None) -> Path:
        path = self.folder / f"cluster{nodes}{xml.stem if xml else ''}.json"
        workloads.write_cluster_file(path, nodes, xml)
        return path

    def both_matchers(self) -> list[Callable[[], Matcher]]:
        """What starts allot, and Fluxion if it is there, on the same JGF."""
        graph = self.jgf(USUAL_NODES)
        starters: list[Callable[[], Matcher]] = [partial(allot_match, self.build, graph)]
        return starters + ([partial(resource_query, self.fluxion, graph)] if self.fluxion else [])

    def allotd(self, *options: str | Path, nodes: int = USUAL_NODES) -> Server:
        arguments: list[str | Path] = [self.build / "allotd", *options]
        arguments += ["--cluster", self.cluster_file(nodes)]
        arguments += [] if "--state" in options else ["--no-state"]
        return Server(self.build, arguments)


def side_by_side(rounds: int, measures: Sequence[Callable[[], float]]) -> list[float]:
    """The median of each measure. They take turns, so that other load falls on all alike."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [median(column) for column in zip(*results)]


def request_cost(matcher: Matcher, command: str, granted: bool) -> Callable[[], float]:
    """Measures one request, with its cancel if it is granted, in batches of about 20 ms."""

    def batch(times: int) -> float:
        ids = range(matcher.last_id + 1, matcher.last_id + 1 + times)
        pairs = [line for job in ids for line in (command, f"cancel {job}")]
        seconds, grants = matcher.run(pairs if granted else [command] * times)
        if grants != (times if granted else 0):
            raise RuntimeError(f"{matcher.name} granted {grants} of {times} times '{command}'")
        return seconds / times

    batch(1)
    return partial(batch, max(5, round(0.02 / batch(10))))


def peer(bench: Bench) -> str:
    """The five workloads, against Fluxion's Release build."""

    def cost(start: Callable[[], Matcher], script: list[str], grants: dict[str, int]) -> float:
        with start() as matcher:
            seconds, grants[matcher.name] = matcher.run(script)
            return seconds / matcher.last_id

    rows = [["workload", "requests", "grants", "allot"]]
    rows[0] += ["Fluxion", "ratio"] if bench.fluxion else []
    ratios, unequal = {}, []
    for name, script in workloads.peer_scripts(bench.jobspecs, USUAL_NODES).items():
        grants: dict[str, int] = {}
        costs = side_by_side(3, [partial(cost, start, script, grants)
                                 for start in bench.both_matchers()])
        counts = dict.fromkeys(f"{count:,}" for count in grants.values())
        requests = sum(line.startswith("match") for line in script)
        rows.append([name, f"{requests:,}", " against ".join(counts), *map(duration, costs)])
        if bench.fluxion:
            ratios[name] = costs[1] / costs[0]
            rows[-1].append(f"{figure(ratios[name])}×")
            unequal += [name] if len(counts) > 1 else []

    if bench.fluxion:
        least = min(ratios, key=lambda name: ratios[name])
        bench.targets.at_least("faster than Fluxion, geometric mean", 150,
                               geometric_mean(ratios.values()))
        bench.targets.at_least(f"faster than Fluxion, least ({least})", 50, ratios[least])
        bench.targets.add("numbers of grants", "equal",
                          "differ in " + ", ".join(unequal) if unequal else "equal", not unequal)
    else:
        bench.targets.skip("faster than Fluxion", "RESOURCE_QUERY")
    return table(rows)


@dataclass
class Probe:
    name: str
    request: Json
    granted: bool
    colour: str = ""  # of its curve, if it has one


@dataclass
class Load:
    name: str
    script: Callable[[workloads.Jobspecs, int], list[str]]
    probes: list[Probe]


SMALL = Probe("4 cores, 1 GPU", task(4, 1), True)
TEN_NODES = Probe("10 nodes", whole_nodes(10), True)
STORAGE = Probe("4 nodes with storage", nodes_with_storage(4), True)
TEN_SLOTS = Probe("10 slots of 4 cores", slots(10, ask("core", 4)), True)
LOADS = [
    Load("empty", lambda jobspecs, nodes: [""],
         [Probe(SMALL.name, SMALL.request, True, "#0072b2"), TEN_NODES, STORAGE,
          Probe("37 cores", task(37), False)]),
    Load("full", lambda jobspecs, nodes: [jobspecs.allocate(whole_nodes(nodes - 32))],
         [SMALL, Probe(TEN_NODES.name, TEN_NODES.request, True, "#009e73"), STORAGE,
          Probe("64 nodes", whole_nodes(64), False)]),
    Load("fragmented", lambda jobspecs, nodes: [jobspecs.allocate(ask("node", nodes, task(30)))],
         [SMALL, TEN_SLOTS, Probe("8 cores", task(8), False, "#d55e00")]),
    Load("random", workloads.random_load,
         [Probe(SMALL.name, SMALL.request, True, "#cc79a7"), TEN_SLOTS,
          Probe("36 cores", task(36), False), Probe("1 node", whole_nodes(1), False),
          Probe("4 nodes with storage", nodes_with_storage(4), False)]),
    Load("random GPUs", partial(workloads.random_load, gpus_pinned=1),
         [Probe("1 core, 8 GPUs", task(1, 8), False)]),
]


def probe_costs(bench: Bench, load: Load, probes: list[Probe],
                starters: dict[int, Callable[[], Matcher]]) -> list[dict[int, float]]:
    """For each probe, its cost on each size of machine under the load."""
    with ExitStack() as running:
        matchers = [running.enter_context(start()) for start in starters.values()]
        for nodes, matcher in zip(starters, matchers):
            matcher.run(load.script(bench.jobspecs, nodes))
        costs = []
        for probe in probes:
            command = bench.jobspecs.allocate(probe.request)
            measures = [request_cost(matcher, command, probe.granted) for matcher in matchers]
            costs.append(dict(zip(starters, side_by_side(7, measures))))
    return costs


def scale(bench: Bench) -> str:
    """The same requests on machines of many sizes, under five kinds of load."""
    rows = [["machine", "request", "verdict", f"{USUAL_NODES:,} nodes", f"{MOST_NODES:,} nodes",
             "ratio"]]
    ratios = {}
    for load in LOADS:
        sizes: dict[int, Callable[[], Matcher]] = {
            nodes: partial(allot_match, bench.build, bench.cluster_file(nodes)) for nodes in SIZES}
        for probe, costs in zip(load.probes, probe_costs(bench, load, load.probes, sizes)):
            verdict = "granted" if probe.granted else "refused"
            name = f"{load.name}, {probe.name}"
            ratios[name] = costs[MOST_NODES] / costs[USUAL_NODES]
            rows.append([load.name, probe.name, verdict, duration(costs[USUAL_NODES]),
                         duration(costs[MOST_NODES]), f"{figure(ratios[name])}×"])
            if probe.colour:
                bench.curves.append(Curve(f"allot: {name}", probe.colour, False, costs))
    plot_fluxion(bench)
    worst = max(ratios, key=lambda name: ratios[name])
    bench.targets.at_most(f"{MOST_NODES:,} nodes against {USUAL_NODES:,}, worst ({worst})", 2,
                          ratios[worst])
    return table(rows)


def plot_fluxion(bench: Bench) -> None:
    if not bench.fluxion:
        return
    sizes: dict[int, Callable[[], Matcher]] = {
        nodes: partial(resource_query, bench.fluxion, bench.jgf(nodes)) for nodes in FLUXION_SIZES}
    # The random loads would take Fluxion longer than all the rest of the benchmark.
    for load in LOADS[:-2]:
        probes = [probe for probe in load.probes if probe.colour]
        for probe, costs in zip(probes, probe_costs(bench, load, probes, sizes)):
            label = f"Fluxion: {load.name}, {probe.name}"
            bench.curves.append(Curve(label, probe.colour, True, costs))


def on_node(count: int, *inside: Json, **options: Json) -> Json:
    return ask("node", count, *inside, **options)


# Each shape, and a plain request for as many nodes, cores and GPUs.
SHAPES = {
    "mixed slots": (
        on_node(15, slots(4, ask("core", 1), ask("gpu", 1)),
                slots(1, ask("core", {"min": 1}), label="rest")),
        on_node(15, slots(4, ask("core", 9), ask("gpu", 1)))),
    "grouping": (
        slots(3, on_node(1, ask("core", 1)), ask("rabbit", 1, ask("ssd", 2048), exclusive=False)),
        slots(3, on_node(1, ask("core", 1)))),
    "siblings": (
        ask("rack", 1, on_node(1, ask("core", 3)), on_node(2, ask("core", 36))),
        on_node(3, ask("core", 25))),
    "properties": (
        on_node(1, slots(2, ask("core", 18), ask("gpu", 2)),
                constraints={"properties": ["gpus=4"]}),
        on_node(1, slots(2, ask("core", 18), ask("gpu", 2)))),
}


def shapes(bench: Bench) -> str:
    """The four defining shapes, against plain requests of the same size."""
    rows = [["shape", "machine", "shaped", "plain", "ratio"]]
    ratios = {}
    for nodes in (USUAL_NODES, MOST_NODES):
        with allot_match(bench.build, bench.cluster_file(nodes)) as matcher:
            for name, requests in SHAPES.items():
                shaped, plain = side_by_side(9, [
                    request_cost(matcher, bench.jobspecs.allocate(request), True)
                    for request in requests])
                ratios[f"{name}, {nodes:,} nodes"] = shaped / plain
                rows.append([name, f"{nodes:,} nodes", duration(shaped), duration(plain),
                             f"{figure(shaped / plain)}×"])
    worst = max(ratios, key=lambda name: ratios[name])
    bench.targets.at_most(f"a shape against a plain request, worst ({worst})", 3, ratios[worst])
    return table(rows)


def load(bench: Bench) -> str:
    """The time and memory that it takes to read a cluster."""
    rows = [["program", "input", "time", "peak memory"]]

    def add_row(program: str, source: str, start: Callable[[], Matcher]) -> tuple[float, float]:
        times, sizes = [], []
        for _ in range(3):
            with start() as matcher:
                times.append(matcher.cpu_seconds())
                sizes.append(matcher.peak_bytes())
        seconds, size = median(times), median(sizes)
        rows.append([program, source, duration(seconds), megabytes(size)])
        return seconds, size

    graph = f"JGF of {USUAL_NODES:,} nodes ({megabytes(bench.jgf(USUAL_NODES).stat().st_size)})"
    costs = [add_row(program, graph, start)
             for program, start in zip(("allot", "Fluxion"), bench.both_matchers())]
    if bench.fluxion:
        bench.targets.at_least("JGF loads faster than in Fluxion", 3, costs[1][0] / costs[0][0])
        bench.targets.at_least("JGF loads in less memory than in Fluxion", 4,
                               costs[1][1] / costs[0][1])
    else:
        bench.targets.skip("JGF loads faster, and in less memory", "RESOURCE_QUERY")

    if bench.topology:
        source = f"{MOST_NODES:,} nodes of {bench.topology.name}"
        cluster = bench.cluster_file(MOST_NODES, bench.topology)
        _, size = add_row("allot", source, partial(allot_match, bench.build, cluster))
        with allot_match(bench.build, cluster) as matcher:
            _, grants = matcher.run([bench.jobspecs.allocate(on_node(MOST_NODES, task(1)))])
            if grants != 1:
                raise RuntimeError("a core on each node was refused")
            rows.append(["allot", "the same, then a core on each node",
                         duration(matcher.cpu_seconds()), megabytes(matcher.peak_bytes())])
        bench.targets.add(source, "< 250 MB", megabytes(size), size < 250e6)
    else:
        bench.targets.skip(f"{MOST_NODES:,} real nodes", "TOPOLOGY")
    return table(rows)


def pmix(bench: Bench) -> str:
    """A small grant and its release through PMIx, with and without a state file."""
    with ExitStack() as running:
        # The system's folder for temporary files may be memory, which syncs for nothing.
        disk = running.enter_context(tempfile.TemporaryDirectory(dir=bench.build))
        servers: dict[str, Server] = {
            "a host that does nothing": running.enter_context(
                Server(bench.build, [bench.build / "test/bench/null_host"])),
            "allotd": running.enter_context(bench.allotd()),
            "allotd --state": running.enter_context(bench.allotd("--state", Path(disk) / "state")),
        }
        singly = side_by_side(41, [partial(server.client.run, "pairs", 100, cpus=4)
                                   for server in servers.values()])
        in_bursts = side_by_side(41, [partial(server.client.run, "burst", 64, cpus=4)
                                      for server in servers.values()])
    bench.targets.at_most("a grant and its release, against a host that does nothing", 1.5,
                          singly[1] / singly[0])
    bench.targets.at_most("the same, 64 at a time", 3, in_bursts[1] / in_bursts[0])
    return table([["host", "one at a time", "64 at a time", "pairs a second, 64 at a time"]] + [
        [name, duration(single), duration(burst), f"{round(1 / burst, -2):,.0f}"]
        for name, single, burst in zip(servers, singly, in_bursts)])


def waiting(bench: Bench) -> str:
    """A release and a query through PMIx, with many requests waiting and with none."""
    rounds, batch = 25, 40

    def none_can_start(server: Server, waiters: int) -> None:
        server.client.run("grant", 1, nodes=USUAL_NODES, cpus=USUAL_NODES)
        server.client.run("grant", rounds * batch, cpus=4)
        for nodes in range(1, 101) if waiters else ():
            server.other_client.run("wait", waiters // 100, nodes=nodes)

    def each_starts_one(server: Server, waiters: int) -> None:
        server.client.run("grant", USUAL_NODES, nodes=1)
        if waiters:
            server.other_client.run("wait", waiters + rounds * batch, nodes=1)

    rows = [["waiters", "call", "none waiting", f"{WAITERS:,} waiting", "ratio"]]
    for name, prepare in (("none can start", none_can_start),
                          ("each release starts one", each_starts_one)):
        with bench.allotd() as calm, bench.allotd() as crowded:
            prepare(calm, 0)
            prepare(crowded, WAITERS)
            for call in ("query", "release"):
                few, many = side_by_side(rounds, [partial(server.client.run, call, batch)
                                                  for server in (calm, crowded)])
                rows.append([name, call, duration(few), duration(many), f"{figure(many / few)}×"])
            crowded.other_client.run("expect", WAITERS)
        bench.targets.at_most(f"a release with {WAITERS:,} waiting ({name})", 3, many / few)
    return table(rows)
