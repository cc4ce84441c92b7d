"""The processes on a node of the private Slurm, as seen from outside it."""

import contextlib
import os
import signal
from dataclasses import dataclass
from pathlib import Path

from worker_case import private_slurm


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    uid: int
    name: str
    words: tuple

    def signal(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.pid, number)

    def environment(self):
        entries = Path(f"/proc/{self.pid}/environ").read_text().split("\0")
        return dict(entry.split("=", 1) for entry in entries if "=" in entry)


def read(folder):
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    words = (folder / "cmdline").read_text(errors="replace").split("\0")[:-1]
    return Process(int(folder.name), int(status["PPid"]), int(status["Uid"].split()[0]),
                   status["Name"].strip(), tuple(words))


def processes_on(slurm, node):
    """Only what runs in both the node's network and that Slurm's PID namespace."""
    wanted = {"net": os.readlink(f"/proc/{slurm.network.holders[node].pid}/ns/net"),
              "pid": os.readlink(f"/proc/{slurm.init.pid}/ns/pid_for_children")}
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if all(os.readlink(folder / "ns" / kind) == link for kind, link in wanted.items()):
                found.append(read(folder))
    return found


def workers_on(slurm, node):
    """A worker's forked children have its command line too."""
    alike = {process.pid: process for process in processes_on(slurm, node)
             if process.words[1:2] == ("worker",) and process.name != "supervisor"}
    return [process for process in alike.values() if process.parent not in alike]


def family_of(pid, processes):
    """The process and all its descendants."""
    return [*(process for process in processes if process.pid == pid),
            *(member for child in processes if child.parent == pid
              for member in family_of(child.pid, processes))]


def crash(slurm, node):
    """As when the power fails: no process sees another end, and no peer is told."""
    slurm.network.plug(node, False)
    while processes := processes_on(slurm, node):
        for number in signal.SIGSTOP, signal.SIGKILL:
            for process in processes:
                # nsenter would stop with slurmd, and never reap it.
                if number == signal.SIGKILL or process.name != "slurmd":
                    process.signal(number)


def survivors_in(slurm, job):
    """The user's other jobs, and their processes besides this job's shells and its last `sleep`."""
    processes = [f"{node}: {' '.join(process.words)}" for node in private_slurm.NODES
                 for process in processes_on(slurm, node)
                 if process.uid == private_slurm.UID and process.words != ("sleep", "3600")
                 and not " ".join(process.words).endswith("/slurm_script")]
    return [*(f"job {other}" for other in slurm.jobs() if other != job), *processes]
