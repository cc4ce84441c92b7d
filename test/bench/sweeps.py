"""allot sweep beside GNU parallel and the executor, and with a million lines."""

import hashlib
import os
import shutil
import subprocess
import time
from statistics import median

from executor import through_executor
from report import duration, figure, megabytes, table

TASKS, PARALLEL_TASKS, LINES = 10_000, 2_000, 1_000_000
TURNS = 3


def seconds_for(*words):
    start = time.monotonic()
    subprocess.run(words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                   stderr=subprocess.DEVNULL, check=True)
    return time.monotonic() - start


def task_file(folder, count):
    """Lines of a usual length, in no order."""
    path = folder / f"tasks-{count}"
    with path.open("w") as file:
        for number in range(count):
            file.write(f"/bin/true --seed {number * 7919 % count} --input data/{number}.h5\n")
    return path


def peak_memory(allot, tasks):
    """Of the sweep, with its server, once it has read all the lines and run many."""
    journal = tasks.with_suffix(".journal")
    with subprocess.Popen([allot, "sweep", tasks], stderr=subprocess.DEVNULL) as sweep:
        while not journal.exists() or journal.read_bytes().count(b"\n") < TASKS:
            assert sweep.poll() is None
            time.sleep(1)
        with open(f"/proc/{sweep.pid}/status") as status:
            peak = int(status.read().split("VmHWM:")[1].split()[0]) * 1024
        sweep.terminate()
    return peak


def complete_journal(tasks):
    """Copies one real record for all lines but the last, so that a resumed sweep runs one task."""
    journal = tasks.with_suffix(".journal")
    lines = journal.read_text().splitlines()
    record = next(line for line in lines if '"succeeded"' in line).partition(",")[2]
    with journal.open("w") as file:
        file.write(lines[0] + "\n")
        for task in tasks.read_bytes().splitlines()[:-1]:
            file.write(f'{{"key":"{hashlib.sha256(task).hexdigest()[:32]}",{record}\n')
    return journal


def resume(allot, tasks, journal):
    size = journal.stat().st_size
    seconds = seconds_for(allot, "sweep", tasks)
    assert journal.stat().st_size > size
    os.truncate(journal, size)
    return seconds


def sweeps(bench):
    """Commands that do nothing, from a file, on this machine."""
    allot = bench.build / "allot"
    tasks, fewer, most = (task_file(bench.folder, n) for n in (TASKS, PARALLEL_TASKS, LINES))
    runners = {
        "`allot sweep`, with its journal":
            lambda: TASKS / seconds_for(allot, "sweep", "--fresh", tasks),
        "the executor": lambda: TASKS / through_executor(bench.build, TASKS)[0]}
    if shutil.which("parallel"):
        runners["GNU parallel, with `--joblog`"] = lambda: PARALLEL_TASKS / seconds_for(
            "parallel", "--joblog", bench.folder / "joblog", "::::", fewer)
    turns = [[run() for run in runners.values()] for _ in range(TURNS)]
    rates = [median(column) for column in zip(*turns)]
    memory = peak_memory(allot, most)
    journal = complete_journal(most)
    resuming = median(resume(allot, most, journal) for _ in range(TURNS))
    sorting = median(seconds_for("sort", most) for _ in range(TURNS))

    if rates[2:]:
        bench.targets.at_least("a sweep's rate, against GNU parallel's", 5, rates[0] / rates[2])
    else:
        bench.targets.skip("a sweep's rate, against GNU parallel's", "GNU parallel")
    bench.targets.at_least("a sweep's rate, against the executor's", 0.8, rates[0] / rates[1])
    bench.targets.add("memory for a sweep of a million lines", "< 200 MB", megabytes(memory),
                      memory < 200e6)
    bench.targets.at_most("resuming a million lines, against `sort`", 5, resuming / sorting)
    return (table([["run by", "tasks a second"], *zip(runners, map(figure, rates))]) +
            f"\nA million lines take {megabytes(memory)}. With all but one done, the sweep takes "
            f"{duration(resuming)}, and `sort` takes {duration(sorting)}.\n")
