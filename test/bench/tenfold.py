"""What ten times the work costs, for the terms of a request that make the queue search."""

import concurrent.futures
import contextlib
import functools
import itertools
import multiprocessing
import random
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable

from programs import Server
from report import duration, figure, table

if TYPE_CHECKING:
    from parts import Bench

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))
import allot  # noqa: E402

MOST_RATIO = 20

# These run in a client process, since a process can be the tool of only one server.
dice = random.Random(1)
asked: list["concurrent.futures.Future[allot.Allocation]"] = []


def ask(count: int, request: Callable[[], dict[str, Any]]) -> None:
    asked.extend(allot.allocate_nb(**request()) for _ in range(count))
    allot.inventory()  # It is answered once they have all been taken in.


def release_as_granted(count: int) -> None:
    for future in itertools.islice(concurrent.futures.as_completed(asked), count):
        future.result().release()


def nothing(count: int) -> None:
    pass


def queue_up(count: int) -> None:
    everything = allot.allocate(nodes=100, time=100)
    ask(180 + count, lambda: {"slots": dice.randint(1, 10), "time": dice.randint(600, 7200)})
    everything.release()


def release_twenty(count: int) -> None:
    release_as_granted(20)


def reserve_ahead(count: int) -> None:
    ask(count, lambda: {"nodes": dice.randint(1, 40), "time": dice.randint(600, 7200),
                        "begin": f"now+{dice.randint(3600, 30 * 86400)}"})


def fill_preemptibly(count: int) -> None:
    ask(count, lambda: {"slots": 1, "preemptible": True, "priority": -1})


def take_all(count: int) -> None:
    allot.allocate(nodes=count // 10)


def serve_shares(count: int) -> None:
    ask(count, lambda: {"slots": 1, "gpus": dice.choice([0.1, 0.25, 0.3, 0.5,
                                                         dice.randint(50, 900) / 1000])})
    release_as_granted(count)


# Each gives a request's keywords, from the number of nodes. They lie in racks of four.
TERMS: dict[str, Callable[[int], dict[str, Any]]] = {
    "time": lambda _: {"time": dice.randint(600, 7200), "warn": 60},
    "timeout": lambda _: {"timeout": dice.randint(600, 7200)},
    "priority": lambda _: {"priority": -dice.randint(0, 9)},
    "preemptible": lambda _: {"preemptible": True},
    "after": lambda _: {"after": [1]},
    "memory": lambda _: {"memory": dice.randint(1, 12_000)},
    "storage": lambda _: {"storage": dice.randint(1, 40_000), "storage_on": "rack"},
    "share": lambda _: {"gpus": dice.randint(5, 90) / 100},
    "requires": lambda _: {"requires": f"cores>={dice.randint(1, 4)}"},
    "exclude": lambda nodes: {"exclude": f"n{dice.randint(1, nodes)}"},
    "hosts": lambda nodes: {"hosts": f"n{dice.randint(1, nodes)}"},
    "within": lambda _: {"within": "rack"},
    "near": lambda _: {"near": "rack"},
}
TERM_REQUESTS, REQUESTS_FOR_A_NODE = 200, 25


def serve_with(terms: tuple[str, ...], count: int) -> None:
    nodes = count // REQUESTS_FOR_A_NODE
    everything = allot.allocate(nodes=nodes)
    ask(count, lambda: {"slots": dice.randint(1, 2),
                        **dict(item for term in terms for item in TERMS[term](nodes).items())})
    everything.release()
    # A grant may have been preempted before its turn comes here.
    for future in concurrent.futures.as_completed(asked):
        with contextlib.suppress(allot.NotFound):
            future.result().release()


@dataclass
class Work:
    name: str
    count: int
    nodes: Callable[[int], int]
    measured: Callable[[int], None]
    prepare: Callable[[int], None] = nothing
    hardware: str = "cores: 10"
    depth: str = "1"
    has_racks: bool = False

    def cluster(self, count: int) -> str:
        nodes = self.nodes(count)
        hosts = f"nodes: {{hosts: 'n[1-{nodes}]', {self.hardware}}}"
        racks = f"racks: {{names: 'r[1-{nodes // 4}]', ssd: 400 GB, {hosts}}}"
        return f"version: 1\n{racks if self.has_racks else hosts}\n"


WORKS = [
    Work("20 releases under `--depth all`, by waiters", 100, lambda _: 100, release_twenty,
         queue_up, depth="all"),
    Work("requests with begin times", 700, lambda _: 100, reserve_ahead),
    Work("allocations preempted", 800, lambda count: count // 10, take_all, fill_preemptibly),
    Work("GPU shares served", 1000, lambda count: count // 32, serve_shares,
         hardware="cores: 40, gpus: 4"),
]


def cost(bench: "Bench", work: Work, count: int) -> float:
    cluster = bench.folder / "tenfold.yaml"
    cluster.write_text(work.cluster(count))
    with Server(bench.build, [bench.build / "allotd", "--quiet", "--no-state", "--grace", "0",
                              "--depth", work.depth, "--cluster", cluster]) as server, \
            multiprocessing.get_context("spawn").Pool(1, allot.connect, (server.uri,)) as client:
        client.apply(work.prepare, (count,))
        before = server.cpu_seconds()
        client.apply(work.measured, (count,))
        return server.cpu_seconds() - before


def tenfold(bench: "Bench") -> str:
    """allotd's CPU time for some work, and for ten times as much."""
    rows = [["work", "how many", "CPU", "ten times as many", "ratio"]]
    for work in WORKS:
        few, many = (cost(bench, work, count) for count in (work.count, 10 * work.count))
        rows.append([work.name, f"{work.count:,}", duration(few), duration(many),
                     f"{figure(many / few)}×"])
        bench.targets.at_most(f"ten times the work: {work.name}", MOST_RATIO, many / few)
    return table(rows)


def terms(bench: "Bench") -> str:
    """The same for waiters with each other term of a request, alone and in pairs."""
    ratios = {}
    for chosen in [*itertools.combinations(TERMS, 1), *itertools.combinations(TERMS, 2)]:
        if chosen == ("exclude", "hosts"):  # They could contradict each other.
            continue
        work = Work("", TERM_REQUESTS, lambda count: count // REQUESTS_FOR_A_NODE,
                    functools.partial(serve_with, chosen), has_racks=True,
                    hardware="cores: 4, gpus: 2, memory: 32 GB")
        few, many = (cost(bench, work, count) for count in (work.count, 10 * work.count))
        ratios[" and ".join(chosen)] = many / few
    order = sorted(ratios, key=lambda name: -ratios[name])
    bench.targets.at_most(f"ten times the work: worst of {len(order)} terms and pairs ({order[0]})",
                          MOST_RATIO, ratios[order[0]])
    return table([["terms", "ten times the work costs"],
                  *([name, f"{figure(ratios[name])}×"] for name in order[:5]),
                  [f"the median of {len(order)}", f"{figure(ratios[order[len(order) // 2]])}×"]])
