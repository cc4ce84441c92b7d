"""How the cost of Python's Executor grows with the number of tasks."""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median_low

from report import duration, figure, megabytes, table

SOURCE = Path(__file__).resolve().parents[2]
TASKS = 10_000
MOST_TASKS = 100_000
TURNS = 3

# The time includes starting the executor. The memory is that of the driver, its children and the
# server together, each at its peak.
DRIVER = """
import json, os, sys, time
from pathlib import Path
import allot

def peak(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024

start = time.monotonic()
with allot.Executor() as executor:
    pids = [os.getpid(), os.getppid(), *(
        child for file in Path("/proc/self/task").glob("*/children")
        for child in file.read_text().split())]
    before = sum(map(peak, pids))
    futures = [executor.submit_command(["/bin/true"]) for _ in range(int(sys.argv[1]))]
    assert all(future.result().returncode == 0 for future in futures)
    growth = sum(map(peak, pids)) - before
print(json.dumps([time.monotonic() - start, growth]))
"""


def through_executor(build, tasks):
    """Seconds, and the bytes by which memory grew."""
    return json.loads(subprocess.check_output(
        [build / "allot", "run", "--", sys.executable, "-c", DRIVER, str(tasks)],
        env=dict(os.environ, PYTHONPATH=str(SOURCE / "python"),
                 PATH=f"{build}:{os.environ['PATH']}")))


def executor(bench):
    """One-core commands that do nothing, all submitted at once to an executor on this machine."""
    # The long run lies between the turns, since the machine's speed drifts over minutes.
    turns = [through_executor(bench.build, TASKS) for _ in range(TURNS // 2)]
    most_seconds, most_memory = through_executor(bench.build, MOST_TASKS)
    turns += [through_executor(bench.build, TASKS) for _ in range(TURNS - len(turns))]
    seconds, memory = map(median_low, zip(*turns))

    # Linear growth is a ratio of 1 for each task. The rest is room for noise.
    for what, few, many in ("time", seconds, most_seconds), ("memory", memory, most_memory):
        bench.targets.at_most(f"{what} for each task, of {MOST_TASKS:,} against {TASKS:,}", 1.25,
                              (many / MOST_TASKS) / (few / TASKS))
    return table([["tasks", "time", "tasks a second", "memory added"]] + [
        [f"{tasks:,}", duration(taken), figure(tasks / taken), megabytes(growth)]
        for tasks, taken, growth in ((TASKS, seconds, memory),
                                     (MOST_TASKS, most_seconds, most_memory))])
