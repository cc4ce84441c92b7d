"""What the size of one allocation costs, and what a full disk does."""

import json
import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any, Callable

from programs import Server
from report import duration, figure, table

if TYPE_CHECKING:
    from parts import Bench

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))
import allot  # noqa: E402

NODES = 10_000
SLOTS_ON_NODE = 64
ALLOCATIONS = 10_000
ROUNDS = 7
TIMES = 20

# These run in a client process, since a process can be the tool of only one server.
held: list[allot.Allocation] = []


def allocate(times: int, request: dict[str, Any]) -> None:
    futures = [allot.allocate_nb(**request) for _ in range(times)]
    held.extend(future.result() for future in futures)


def release_nodes(times: int) -> None:
    for _ in range(times):
        held[0].release(nodes=1)


def add_nodes(times: int, request: dict[str, Any]) -> None:
    for _ in range(times):
        held[0].extend(**request)


def be_refused(times: int) -> None:
    for _ in range(times):
        try:
            allot.allocate(cores=1)
        except allot.Error:
            continue
        raise RuntimeError("a request was granted though the disk is full")


class Daemon(Server):
    """allotd on NODES nodes, and a client process that runs the functions above."""

    def __init__(self, bench: "Bench", state: str | None):
        cluster = bench.folder / "holding.json"
        nodes = {"hosts": f"n[0-{NODES - 1}]", "sockets": 2, "cores": SLOTS_ON_NODE, "memory": 256}
        cluster.write_text(json.dumps({"version": 1, "nodes": nodes}))
        options = ["--state", bench.folder / state] if state else ["--no-state"]
        # With SIGXFSZ ignored, a limit on the size of files acts as a full disk does.
        super().__init__(bench.build, ["sh", "-c", 'trap "" XFSZ; exec "$@"', "sh",
                                       bench.build / "allotd", "--quiet", "--cluster", cluster,
                                       *options])
        context = multiprocessing.get_context("spawn")
        self.pool = ProcessPoolExecutor(1, context, allot.connect, (self.uri,))

    def cost(self, work: Callable[..., None], times: int, *arguments: Any) -> float:
        """The daemon's CPU seconds for each time."""
        before = self.cpu_seconds()
        self.pool.submit(work, times, *arguments).result()
        return (self.cpu_seconds() - before) / times

    def __exit__(self, *exception: object) -> None:
        self.pool.shutdown()
        super().__exit__()


def resizing_costs(bench: "Bench", saves: bool) -> list[float]:
    """Releasing a whole node, adding one, and the same two for a node of slots."""
    requests: list[Callable[[int], dict[str, Any]]] = [
        lambda nodes: {"nodes": nodes},
        lambda nodes: {"nodes": nodes, "slots": nodes * SLOTS_ON_NODE},
    ]
    with Daemon(bench, "whole.db" if saves else None) as whole, \
            Daemon(bench, "slots.db" if saves else None) as slots:
        cases = list(zip((whole, slots), requests))
        for daemon, request in cases:
            daemon.cost(allocate, 1, request(NODES))
        rounds = [[cost for daemon, request in cases
                   for cost in (daemon.cost(release_nodes, TIMES),
                                daemon.cost(add_nodes, TIMES, request(1)))]
                  for _ in range(ROUNDS)]
    return [median(column) for column in zip(*rounds)]


def full_disk_costs(bench: "Bench") -> tuple[float, float]:
    """A grant while there is room, and a refusal once there is none."""
    with Daemon(bench, "full.db") as daemon:
        daemon.cost(allocate, ALLOCATIONS, {"cores": 1})
        grant = median(daemon.cost(allocate, 1, {"cores": 1}) for _ in range(TIMES))
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        return grant, median(daemon.cost(be_refused, 1) for _ in range(TIMES))


def holding(bench: "Bench") -> str:
    """allotd's CPU time for a change to one very large allocation, and on a full disk."""
    rows = [[f"one node of {NODES:,}", "whole nodes", f"{SLOTS_ON_NODE} slots each", "ratio"]]
    for saves in (False, True):
        costs = resizing_costs(bench, saves)
        for verb, whole, slots in zip(("release", "add"), costs[:2], costs[2:]):
            what = verb + (", with `--state`" if saves else "")
            rows.append([what, duration(whole), duration(slots), f"{figure(slots / whole)}×"])
            bench.targets.at_most(f"one node of {NODES:,}, slots against whole nodes: {what}", 2,
                                  slots / whole)
    grant, refusal = full_disk_costs(bench)
    return (f"{table(rows)}\nWith {ALLOCATIONS:,} allocations in the state file, a grant takes "
            f"{duration(grant)}. When the disk is full, a refusal takes {duration(refusal)}.\n")
