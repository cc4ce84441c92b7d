"""What it costs that a node joins the cluster and leaves again."""

import time
from contextlib import ExitStack
from functools import partial

from parts import Bench, side_by_side
from programs import Server
from report import duration, table

# Nodes, and live allocations besides one that has a core of every node.
CASES = (1024, 0), (4096, 0), (4096, 100_000), (100_000, 0)


def borrow_and_return(child: Server) -> float:
    """The child's CPU seconds for a whole node, which only its parent has."""
    before = child.cpu_seconds()
    child.client.run("pairs", 1, nodes=1)
    while True:
        time.sleep(0.05)
        child.check_alive()
        if "giving back" in child.log().splitlines()[-1]:
            return child.cpu_seconds() - before


def growth(bench: Bench) -> str:
    """allotd's CPU time for borrowing a node from another allotd, and giving it back."""
    spare = bench.folder / "spare.yaml"
    spare.write_text("version: 1\nnodes: {hosts: 'spare[0-15]', cores: 36}\n")
    with ExitStack() as running:
        parent = running.enter_context(
            Server(bench.build, [bench.build / "allotd", "--no-state", "--cluster", spare]))
        children = []
        for nodes, allocations in CASES:
            child = running.enter_context(
                bench.allotd("--parent", parent.uri, "--linger", "0", nodes=nodes))
            child.client.run("grant", 1, nodes=nodes, cpus=nodes)
            for _ in range(allocations // 1000):
                child.client.run("hold", 1000, cpus=1)
            children.append(child)
        costs = side_by_side(9, [partial(borrow_and_return, child) for child in children])
    bench.targets.at_most("a node joins and leaves, among 100,000 allocations against one", 2,
                          costs[2] / costs[1])
    return table([["nodes", "live allocations", "a node joins and leaves"]] + [
        [f"{nodes:,}", f"{allocations + 1:,}", duration(cost)]
        for (nodes, allocations), cost in zip(CASES, costs)])
