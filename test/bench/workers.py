"""The benchmark of tasks on workers, beside Parsl and xargs. It needs Slurm and root."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median_low

import task_drivers
from report import duration, figure, megabytes, table

SOURCE = Path(__file__).resolve().parents[2]
PYTHON = "/usr/bin/python3"  # The job's user may not be able to run ours.
TURNS = 3
FEW, MANY = 4, 1000
# It plays a Flux instance whose nodes, of one core each, are all this machine.
FLUX = """#!/bin/sh
[ "$1" = exec ] || exec cat "$0.R"
shift
while [ "${1#-}" != "$1" ]; do shift; done
for node in $(seq -f w%g "$STAND_IN_NODES"); do
    SLURMD_NODENAME=$node STAND_IN_NODE=$node "$@" &
done
wait
"""


def slurm_module(bench):
    """The tests' Slurm, which finds the build when it is imported."""
    os.environ["ALLOT_BUILDDIR"] = str(bench.build)
    sys.path.append(str(SOURCE / "test/slurm"))
    import private_slurm
    return private_slurm


def install(folder):
    """The job's user may not be able to read the source."""
    shutil.copytree(SOURCE / "python/allot", folder / "allot")
    shutil.copy(task_drivers.__file__, folder)


def in_slurm(private_slurm, parsl):
    """The median of each rate of each way. They take turns, in one job."""
    commands = {"allot": f"allot run -- {PYTHON}", "xargs": PYTHON}
    if parsl:
        commands["parsl"] = f"PATH={parsl}/bin:$PATH python"
    turn = "".join(f"{command} task_drivers.py through_{way} >>{way}.json\n"
                   for way, command in commands.items())
    with private_slurm.Slurm() as slurm:
        install(slurm.home)
        job = slurm.submit(f"set -e\n{turn * TURNS}", "--nodes=4", "--exclusive", "--time=30")
        while job in slurm.jobs():
            time.sleep(5)
        slurm.wait(job)
        turns = {way: list(map(json.loads, (slurm.home / f"{way}.json").read_text().splitlines()))
                 for way in commands}
    return {way: {name: median_low(turn[name] for turn in results) for name in results[0]}
            for way, results in turns.items()}


def simulated(build, folder, nodes):
    (folder / "flux.R").write_text(json.dumps({"version": 1, "execution": {
        "R_lite": [{"rank": f"0-{nodes - 1}", "children": {"core": "0"}}],
        "nodelist": [f"w[1-{nodes}]"]}}))
    # In these namespaces the server can listen on every interface, and no worker can stay behind.
    return json.loads(subprocess.check_output(
        ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c",
         'ip link set lo up && "$@"; exit', "sh", build / "allot", "run", "--", sys.executable,
         "task_drivers.py", "server_cost"], cwd=folder,
        env=dict(os.environ, PATH=f"{folder}:{build}:{os.environ['PATH']}", TMPDIR=str(folder),
                 FLUX_URI="local:///none", STAND_IN_NODES=str(nodes))))


def busy(rates):
    return rates["short"] * task_drivers.SHORT_SECONDS / task_drivers.SLOTS


def rates_table(rates):
    names = {"allot": "`allot.Executor`", "xargs": f"`xargs -P {task_drivers.SLOTS}`, on one node",
             "parsl": f"Parsl {rates.get('parsl', {}).get('version')}"}
    return table([["through", "commands a second", "calls a second, each in a new process",
                   "calls a second, in kept processes", "slots kept busy by 0.1 s commands"]] + [
        [names[way], *(figure(found[name]) if name in found else ""
                       for name in ("commands", "calls", "reused")), f"{busy(found):.1%}"]
        for way, found in rates.items()])


def judge_rates(targets, rates):
    ours = rates["allot"]
    for what, goal, own, its in (("commands", 1.5, "commands", "commands"),
                                 ("Python calls", 1 / 3, "calls", "reused"),
                                 ("Python calls with `reuse`", 2, "reused", "reused")):
        if "parsl" in rates:
            targets.at_least(f"{what}, against Parsl", goal, ours[own] / rates["parsl"][its])
        else:
            targets.skip(f"{what}, against Parsl", "ALLOT_PARSL")
    targets.at_least("commands, against `xargs -P`", 2 / 3,
                     ours["commands"] / rates["xargs"]["commands"])
    targets.add("slots kept busy by tasks of 0.1 s", "≥ 95%", f"{busy(ours):.1%}",
                busy(ours) >= 0.95)


def many_workers(bench):
    folder = bench.folder / "workers"
    folder.mkdir()
    install(folder)
    (folder / "flux").write_text(FLUX)
    (folder / "flux").chmod(0o755)
    # The long run lies between two short ones, since the machine's speed drifts.
    before, many, after = (simulated(bench.build, folder, nodes) for nodes in (FEW, MANY, FEW))
    few = before | dict(cost=(before["cost"] + after["cost"]) / 2)
    bench.targets.at_most(f"the server's CPU time for a task, {MANY:,} workers against {FEW}", 2,
                          many["cost"] / few["cost"])
    memory = max(few["memory"], many["memory"])
    bench.targets.add("an idle worker", "< 15 MB", megabytes(memory), memory < 15e6)
    return table([["workers", "that ran tasks", "the server's CPU time for a task",
                   "the largest idle worker"]] + [
        [f"{nodes:,}", f"{found['used']:,}", duration(found["cost"]), megabytes(found["memory"])]
        for nodes, found in ((FEW, few), (MANY, many))])


def workers(bench):
    """Tasks on three nodes of a Slurm job, beside Parsl and xargs, and on 1,000 simulated ones."""
    private_slurm = slurm_module(bench)
    if lacking := private_slurm.lacking():
        bench.targets.skip("tasks on workers", lacking)
        return f"Skipped: it needs {lacking}.\n"
    rates = in_slurm(private_slurm, os.environ.get("ALLOT_PARSL"))
    judge_rates(bench.targets, rates)
    return f"{rates_table(rates)}\n{many_workers(bench)}"
