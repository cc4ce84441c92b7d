"""A subtree of version 1 cgroups for each node, below this process's own."""

import os
from pathlib import Path

CONTROLLERS = ["cpuset", "memory", "devices", "freezer", "cpuacct"]


def own_cgroups():
    """The folder of this process's cgroup, for each controller that is mounted by itself."""
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {name: Path(f"/sys/fs/cgroup/{name}{path}") for _, name, path in lines
            if name in CONTROLLERS}


def lacking():
    own = own_cgroups()
    return next((f"a version 1 {name} cgroup that it may write to" for name in CONTROLLERS
                 if name not in own or not os.access(own[name], os.W_OK)), None)


def make(folder):
    folder.mkdir()
    # A new cpuset is empty, and admits no process.
    for name in "cpuset.cpus", "cpuset.mems":
        if (folder / name).exists():
            (folder / name).write_text((folder.parent / name).read_text())


class Cgroups:
    def __init__(self, name, nodes):
        self.tops = [own / name for own in own_cgroups().values()]
        self.memory = own_cgroups()["memory"] / name
        for top in self.tops:
            make(top)
            for node in nodes:
                make(top / node)

    def inside(self, node):
        """The words that run a command which sees the node's subtree as all that there is.

        They need a mount namespace of their own.
        """
        join = "".join(f"echo $$ > {top / node}/cgroup.procs\n" for top in self.tops)
        mount = "".join(f"mkdir /sys/fs/cgroup/{name}\n"
                        f"mount -t cgroup -o {name} cgroup /sys/fs/cgroup/{name}\n"
                        for name in CONTROLLERS)
        return ["sh", "-ec", f'{join}exec "$@"', "sh", "unshare", "--cgroup",
                "sh", "-ec", f'mount -t tmpfs none /sys/fs/cgroup\n{mount}exec "$@"', "sh"]

    def of_job(self, node, job):
        """The folder of a job's own cgroup on a node, for each controller."""
        return {name: next((top / node).glob(f"slurm*/uid_*/job_{job}"), None)
                for name, top in zip(own_cgroups(), self.tops)}

    def peak_memory(self, node):
        """In bytes, with files in memory, which no process's own figures would show."""
        return int((self.memory / node / "memory.max_usage_in_bytes").read_text())

    def reset_peak_memory(self, node):
        """Returns the new peak, which is what the node uses now."""
        (self.memory / node / "memory.max_usage_in_bytes").write_text("0")
        return self.peak_memory(node)

    def close(self):
        """Their processes must have ended."""
        for top in self.tops:
            for folder, _, _ in os.walk(top, topdown=False):
                os.rmdir(folder)
