"""What the benchmark of workers runs inside a job: task_drivers.py DRIVER. It prints JSON.

allot's drivers and Parsl's may have different Pythons, so each imports only what it needs.
"""

import ctypes
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

NODES, SLOTS = 3, 6  # without the driver's node
SHORT_SECONDS = 0.1
# Each kind of task, and how many of them take a few seconds.
COMMANDS, CALLS, REUSED_CALLS, SHORT_TASKS = 2000, 1200, 6000, 300
SHORT_COMMAND = ["sleep", str(SHORT_SECONDS)]


def rate(submit, tasks):
    """Tasks a second, from the first submission to the last result, once every slot is warm."""
    for count in 4 * SLOTS, tasks:
        start = time.monotonic()
        for future in [submit() for _ in range(count)]:
            future.result()
    return tasks / (time.monotonic() - start)


def nothing():
    pass


def through_allot():
    import allot

    here = socket.gethostname()
    with allot.Executor(cores=1, exclude=here) as executor:
        rates = dict(commands=rate(lambda: executor.submit_command(["/bin/true"]), COMMANDS),
                     calls=rate(lambda: executor.submit(nothing), CALLS),
                     short=rate(lambda: executor.submit_command(SHORT_COMMAND), SHORT_TASKS))
    with allot.Executor(cores=1, exclude=here, reuse=True) as executor:
        return rates | dict(reused=rate(lambda: executor.submit(nothing), REUSED_CALLS))


def through_parsl():
    import parsl
    from parsl.launchers import SrunLauncher
    from parsl.providers import LocalProvider

    here = socket.gethostname()
    # Parsl's launcher would start a pool on each of the job's nodes.
    launcher = SrunLauncher(overrides=f"--nodes={NODES} --exclude={here} --cpus-per-task=2")
    executor = parsl.HighThroughputExecutor(
        address=socket.gethostbyname(here), max_workers_per_node=SLOTS // NODES, encrypted=False,
        provider=LocalProvider(nodes_per_block=NODES, launcher=launcher))
    command, call = parsl.bash_app(lambda line: line), parsl.python_app(lambda: None)
    with parsl.load(parsl.Config([executor], initialize_logging=False, strategy="none")):
        deadline = time.monotonic() + 120
        while executor.connected_workers() < SLOTS:
            assert time.monotonic() < deadline, "Parsl's workers did not start"
            time.sleep(0.1)
        assert executor.connected_workers() == SLOTS
        return dict(commands=rate(lambda: command("/bin/true"), COMMANDS),
                    reused=rate(call, 2 * CALLS),
                    short=rate(lambda: command(" ".join(SHORT_COMMAND)), SHORT_TASKS),
                    version=parsl.__version__)


def through_xargs():
    def xargs(tasks, program, argument):
        start = time.monotonic()
        subprocess.run(["xargs", f"-P{SLOTS}", "-n1", program], input=f"{argument}\n" * tasks,
                       text=True, check=True)
        return tasks / (time.monotonic() - start)
    return dict(commands=xargs(2 * COMMANDS, "/bin/true", 0),
                short=xargs(SHORT_TASKS, *SHORT_COMMAND))


def kilobytes(pid, file, key):
    return int(Path(f"/proc/{pid}/{file}").read_text().partition(f"\n{key}:")[2].split()[0])


def idle_workers():
    """The resident bytes of each worker in this PID namespace, and of what its children add."""
    for folder in Path("/proc").glob("[0-9]*"):
        if ((folder / "cmdline").read_bytes().split(b"\0")[1:2] == [b"worker"]
                and (folder / "comm").read_text() != "supervisor\n"):
            children = [child for file in folder.glob("task/*/children")
                        for child in file.read_text().split()]
            yield 1024 * (kilobytes(folder.name, "status", "VmRSS") + sum(
                kilobytes(child, "smaps_rollup", "Private_Dirty") for child in children))


def server_cost():
    """The CPU seconds that `allot run`, which is this process's parent, takes for a task."""
    import allot

    clock, tasks = ctypes.c_int(), 2 * COMMANDS
    ctypes.CDLL(None).clock_getcpuclockid(os.getppid(), ctypes.byref(clock))
    nodes = sum(kind["total"]["cores"] for kind in allot.inventory())  # each has one
    with allot.Executor() as executor:
        executor.using(nodes=nodes).submit_command(["/bin/true"]).result()
        before = time.clock_gettime(clock.value)
        futures = [executor.submit_command(["printenv", "STAND_IN_NODE"], capture_output=True)
                   for _ in range(tasks)]
        used = {future.result().stdout for future in futures}
        cost = (time.clock_gettime(clock.value) - before) / tasks
    sizes = list(idle_workers())
    assert len(sizes) >= nodes, f"found {len(sizes)} workers of {nodes}"
    return dict(cost=cost, used=len(used), memory=max(sizes))


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
