"""The parts of the benchmark that measure the queue and its calendar."""

import json
import random
import re
import resource
import subprocess
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any, Callable

from parts import WAITERS, Bench, side_by_side
from programs import Matcher, Server
from report import duration, figure, table
from workloads import whole_nodes

ALLOCATIONS = 100_000
# Textbook EASY on the KTH log: mean wait, mean bounded slowdown and longest wait.
EASY = 6837, 92.6, 262_194
# So many of Curie's nodes that no job of its log waits.
ROOMY_CURIE = 40_000


def reserve(bench: Bench) -> str:
    """1,000 jobs of 1 to 128 nodes, granted or reserved, against Fluxion's Release build."""
    dice = random.Random(1)
    jobs = [bench.jobspecs.allocate(whole_nodes(nodes), seconds=seconds)
            for nodes in (1, 2, 8, 32, 128) for seconds in (600, 3600, 14_400, 43_200)]
    script = [dice.choice(jobs).replace("allocate", "allocate_orelse_reserve", 1)
              for _ in range(1000)]
    mean_starts: dict[str, float] = {}

    def cost(start: Callable[[], Matcher]) -> float:
        with start() as matcher:
            seconds, granted = matcher.run(script)
            matcher.output.seek(0)
            starts = re.findall(rb'(?:"start":|SCHEDULED AT=)(\d+)', matcher.output.read())
            if granted + len(starts) != len(script):
                raise RuntimeError(f"{matcher.name} placed {granted + len(starts)} of the jobs")
            mean_starts[matcher.name] = sum(map(int, starts)) / len(script)
            return seconds / len(script)

    costs = side_by_side(1 if bench.fluxion else 3,
                         [partial(cost, start) for start in bench.both_matchers()])
    starts = list(mean_starts.values())
    if bench.fluxion:
        bench.targets.at_least("reserving, faster than Fluxion", 100, costs[1] / costs[0])
        bench.targets.at_most("the mean start, against Fluxion's", 1.05, starts[0] / starts[1])
    else:
        bench.targets.skip("reserving, faster than Fluxion and no later", "RESOURCE_QUERY")
    return table([["program", "each job", "mean start"]] + [
        [name, duration(seconds), f"{start:,.0f} s"]
        for name, seconds, start in zip(("allot", "Fluxion"), costs, starts)])


def live(bench: Bench) -> str:
    """A release and a grant through PMIx among 100,000 allocations, with waiters and without."""
    nodes, hour = 4096, 3600

    def prepare(server: Server, waiters: int) -> None:
        for _ in range(ALLOCATIONS // 1000):
            server.client.run("hold", 1000, cpus=1, seconds=10 * hour)
        if waiters:
            server.other_client.run("wait", 1, nodes=nodes // 2, seconds=hour)
        for shape in range(1, waiters):
            server.other_client.run("send", 1, nodes=1 + shape % 100,
                                    seconds=20 * hour + shape // 100)
        server.other_client.run("expect", waiters)

    counts = (0, 1, WAITERS)
    with ExitStack() as running:
        servers = [running.enter_context(bench.allotd("--quiet", nodes=nodes)) for _ in counts]
        for server, waiters in zip(servers, counts):
            prepare(server, waiters)
        queries = side_by_side(25, [partial(server.client.run, "query_next" if waiters else "query",
                                            40) for server, waiters in zip(servers, counts)])
        before = [server.cpu_seconds() for server in servers]
        pairs = side_by_side(50, [partial(server.client.run, "turn_over", 100, cpus=1, seconds=hour)
                                  for server in servers])
        cpu = [(server.cpu_seconds() - then) / 5000 for server, then in zip(servers, before)]
        for server, waiters in zip(servers, counts):
            server.other_client.run("expect", waiters)
    for index, what in ((1, "one waiter"), (2, f"{WAITERS:,} different waiters")):
        bench.targets.at_most(f"a release and a grant among {ALLOCATIONS:,}, with {what}", 3,
                              pairs[index] / pairs[0])
    bench.targets.at_most("a waiter's status, against an allocation's", 1.25,
                          max(queries[1:]) / queries[0])
    return table([["waiters", "a release and a grant", "allotd's CPU for them", "a status query"]] +
                 [[f"{waiters:,}", *map(duration, costs)]
                  for waiters, *costs in zip(counts, pairs, cpu, queries)])


def replay(bench: Bench, trace: Path, nodes: int, cores: int,
           *options: str) -> tuple[dict[str, Any], float]:
    """The summary, and the CPU seconds that it took."""
    cluster = bench.folder / "replay.yaml"
    cluster.write_text(f"version: 1\nnodes: {{hosts: 'n[1-{nodes}]', cores: {cores}}}\n")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run([bench.build / "allot", "replay", "--json", "--cluster", cluster,
                             *options, trace], check=True, stdout=subprocess.PIPE).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return json.loads(output), after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def logs(bench: Bench) -> str:
    """Two real job logs, replayed."""
    if not bench.traces:
        bench.targets.skip("the KTH and Curie logs", "TRACES")
        return ""
    rows = [["log", "options", "mean wait", "mean bounded slowdown", "longest wait",
             "mean response", "CPU"]]

    def add_row(name: str, label: str, summary: dict[str, Any], seconds: float) -> dict[str, Any]:
        rows.append([name, label, f"{summary['mean_wait']:,.0f} s",
                     f"{summary['mean_bounded_slowdown']:.1f}", f"{summary['max_wait']:,.0f} s",
                     f"{summary['mean_response']:,.0f} s", duration(seconds)])
        return summary

    fifo, _, short, *_ = [
        add_row("KTH", f"`{options}`",
                *replay(bench, bench.traces / "KTH-SP2.swf", 100, 1, *options.split()))
        for options in ("--order fifo", "--depth all", "--order short", "--elastic 0.25",
                        "--elastic 0.5", "--elastic 1")]
    for key, what, easy in zip(("mean_wait", "mean_bounded_slowdown", "max_wait"),
                               ("mean wait", "slowdown", "longest wait"), EASY):
        bench.targets.add(f"KTH, `fifo`: {what} no worse than EASY's", f"≤ {easy:,}",
                          figure(fifo[key]), fifo[key] <= easy)
    slowdown = short["mean_bounded_slowdown"]
    bench.targets.add("KTH, `short`: slowdown", "≤ 45", figure(slowdown), slowdown <= 45)
    bench.targets.at_most("KTH, `short`: longest wait, against EASY's", 1.5,
                          short["max_wait"] / EASY[2])

    curie = bench.traces / "CEA-Curie-sample.swf"
    runs = [[replay(bench, curie, nodes, 16) for nodes in (5832, ROOMY_CURIE)] for _ in range(3)]
    queued, unqueued = (mean(run[index][1] for run in runs) for index in (0, 1))
    add_row("Curie", "`--order fifo`", runs[0][0][0], queued)
    if add_row("Curie", f"on {ROOMY_CURIE:,} nodes", runs[0][1][0], unqueued)["max_wait"] > 0:
        raise RuntimeError("jobs waited on the cluster that is meant to have no queue")
    bench.targets.at_most("Curie, against the same jobs with no queue", 3, queued / unqueued)
    return table(rows)
