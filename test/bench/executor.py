"""The benchmark of Python's Executor, beside xargs and srun."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median_low

from report import duration, figure, megabytes, table

SOURCE = Path(__file__).resolve().parents[2]
TASKS = 10_000
MOST_TASKS = 100_000
SRUN_TASKS = 200
TURNS = 5

# The time includes starting the executor. The memory is that of the driver, `allot tasks` and the
# server together, each at its peak.
DRIVER = """
import json, os, sys, time
from pathlib import Path
import allot

def peak(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024

start = time.monotonic()
with allot.Executor() as executor:
    pids = [os.getpid(), os.getppid(), executor._backend._process.pid]
    before = sum(map(peak, pids))
    futures = [executor.submit_command(["/bin/true"]) for _ in range(int(sys.argv[1]))]
    assert all(future.result().returncode == 0 for future in futures)
    growth = sum(map(peak, pids)) - before
print(json.dumps([time.monotonic() - start, growth]))
"""


def through_executor(build, tasks):
    """Seconds, and the bytes by which memory grew."""
    environment = dict(os.environ, PYTHONPATH=str(SOURCE / "python"),
                       PATH=f"{build}:{os.environ['PATH']}")
    return json.loads(subprocess.run(
        [build / "allot", "run", "--", sys.executable, "-c", DRIVER, str(tasks)],
        env=environment, stdout=subprocess.PIPE, check=True).stdout)


def xargs_script(tasks, at_once, command):
    return f"seq {tasks} | xargs -P {at_once} -n 1 {command}"


def through_xargs(tasks, cores):
    start = time.monotonic()
    subprocess.run(xargs_script(tasks, cores, "/bin/true"), shell=True, check=True)
    return time.monotonic() - start


def through_srun(build):
    """Seconds for SRUN_TASKS in a job of one node of the tests' own Slurm, or what that lacks."""
    os.environ["ALLOT_BUILDDIR"] = str(build)
    sys.path.append(str(SOURCE / "test/slurm"))
    import private_slurm

    if lacking := private_slurm.lacking():
        return lacking
    # More than the node's two cores at once would wait for Slurm's own retries, which are slower.
    steps = xargs_script(SRUN_TASKS, 2, "srun --quiet --exact -n1 -c1 /bin/true")
    with contextlib.closing(private_slurm.Slurm()) as slurm:
        start, end = slurm.batch(f"date +%s.%N && {steps} && date +%s.%N", "-N1", "-n2").split()
    return float(end) - float(start)


def executor(bench):
    """One-core commands that do nothing, through Python's Executor, xargs and srun."""
    inventory = subprocess.check_output(
        [bench.build / "allot", "run", "--", sys.executable, "-c",
         "import allot; print(allot.inventory()[0]['total']['cores'])"],
        env=dict(os.environ, PYTHONPATH=str(SOURCE / "python")))
    cores = int(inventory)

    def turn():
        return (*through_executor(bench.build, TASKS), through_xargs(TASKS, cores),
                through_srun(bench.build))

    # The long run lies between the turns, since the machine's speed drifts over minutes.
    turns = [turn() for _ in range(TURNS // 2)]
    most_seconds, most_memory = through_executor(bench.build, MOST_TASKS)
    turns += [turn() for _ in range(TURNS - len(turns))]
    seconds, memory, floor, srun = map(median_low, zip(*turns))

    def row(name, tasks, time_taken, growth=None):
        return [name, f"{tasks:,}", duration(time_taken), figure(tasks / time_taken),
                megabytes(growth) if growth else ""]

    rows = [["through", "tasks", "time", "tasks a second", "memory added"],
            row("`allot.Executor`", TASKS, seconds, memory),
            row("`allot.Executor`", MOST_TASKS, most_seconds, most_memory),
            row(f"`xargs -P {cores}`", TASKS, floor)]
    bench.targets.at_least("the executor's rate, against `xargs -P`", 0.5, floor / seconds)
    if isinstance(srun, str):
        bench.targets.skip("the executor's rate, against `srun --exact`", srun)
    else:
        rows.append(row("`srun --exact`", SRUN_TASKS, srun))
        bench.targets.at_least("the executor's rate, against `srun --exact`", 10,
                               (TASKS / seconds) / (SRUN_TASKS / srun))
    # Linear growth is a ratio of 1 for each task. The rest is room for noise.
    for what, few, many in ("time", seconds, most_seconds), ("memory", memory, most_memory):
        bench.targets.at_most(f"{what} for each task, of {MOST_TASKS:,} against {TASKS:,}", 1.25,
                              (many / MOST_TASKS) / (few / TASKS))
    return table(rows)
