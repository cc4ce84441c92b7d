"""What the tests' functions use inside a job, as its driver or as a task."""

import os
import socket
import subprocess
import time
from pathlib import Path

import allot

# The driver's node, another of its job, and a borrowed one.
NODES = OWN, OTHER, BORROWED = "n0", "n1", "n2"
PATIENCE = int(os.environ.get("ALLOT_PATIENCE", 60))


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def wait_for(*files):
    until(lambda: all(map(os.path.exists, files)))


def lines_of(file):
    return Path(file).read_text().splitlines() if os.path.exists(file) else []


def place():
    return socket.gethostname(), frozenset(os.sched_getaffinity(0))


def status_of(pid, key):
    return Path(f"/proc/{pid}/status").read_text().partition(f"\n{key}:")[2].split()[0]


def outcome(future):
    """A task's result, or the name of what it raised."""
    error = future.exception(PATIENCE)
    return type(error).__name__ if error else future.result()


def start_exec(options, script, **more):
    pipes = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    return subprocess.Popen(["allot", "exec", *options.split(), "--", "sh", "-c", script],
                            **{**pipes, **more})


def finish(process, input=None):
    """Its exit code, standard output and standard error."""
    out, err = process.communicate(input, PATIENCE)
    return process.returncode, out, err


def by_exec(script, options="", input=b""):
    """What `finish` gives for a shell script on each node."""
    return {node: finish(start_exec(f"-w {node} -n 1 {options}", script, stdin=subprocess.PIPE),
                         input) for node in NODES}


def by_executor(script, using=None, **options):
    """The same, through the executor."""
    with allot.Executor(cores=1) as executor:
        futures = {node: executor.using(hosts=node, **using or {}).submit_command(
            ["sh", "-c", script], capture_output=True, check=False, **options) for node in NODES}
    ends = {node: future.exception() or future.result() for node, future in futures.items()}
    return {node: (end.returncode, end.stdout, end.stderr) for node, end in ends.items()}


def both_ways(script, input=b""):
    """The results of `by_exec` and `by_executor`, by the way and the node."""
    return {(way.__name__, node): end for way in (by_exec, by_executor)
            for node, end in way(script, input=input).items()}
