"""What the tests of `allot exec` share: ranks that report on themselves, and their slots."""

import os
import socket
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "launchers"))
import support  # noqa: E402
from support import ALLOT, numbers  # noqa: E402

HOST = socket.gethostname().split(".")[0]
REPORT = ('echo "$ALLOT_RANK/$ALLOT_SIZE;$ALLOT_ID;$ALLOT_LABEL;$(hostname -s);'
          '$(sed -n "s/^Cpus_allowed_list:.//p" /proc/self/status);$CUDA_VISIBLE_DEVICES"')
# Prints its own pid, and that of a process that no signal to its group or session reaches.
LINGER = "setsid sleep 1000 & echo $$ $!; while :; do sleep 1000 & wait; done"


def reported(output):
    """The lines of REPORT, by rank."""
    rows = sorted(line.split(";") for line in output.splitlines())
    return [(*row[:4], numbers(row[4]), numbers(row[5])) for row in rows]


def expected(number, slots):
    return [(f"{rank}/{len(slots)}", number, slot["label"], slot["node"], numbers(slot["cpuset"]),
             numbers(slot["gpus"])) for rank, slot in enumerate(slots)]


class ExecCase(support.Case):
    def serve(self, cluster, *options):
        self.daemon, self.uri = self.allotd("--cluster", cluster, "--quiet", *options)
        self.observer = self.tool(self.uri)

    def serve_this_host(self, *options):
        self.serve(self.write("cluster.yaml", f"version: 1\nnodes: {{hosts: {HOST}, cores: 2, "
                                              "gpus: 2, memory: 1G}\n"), *options)

    def allocate(self, *options):
        return self.run_to_end(ALLOT, "alloc", *options).split(".")[0]

    def slots(self, number):
        return self.observer.json("allot.slots", {support.ID: number})

    def allocations(self):
        return self.observer.json("allot.list")["allocations"]

    def linger(self, *options, ranks=1, script=LINGER):
        """Returns `allot exec` once its ranks run, and the pids of those and their descendants."""
        job = self.start(ALLOT, "exec", *options, "--", "sh", "-c", script, stdout=subprocess.PIPE,
                         stderr=subprocess.PIPE, start_new_session=True)
        return job, [int(pid) for _ in range(ranks) for pid in job.stdout.readline().split()]

    def assert_gone_before_regrant(self, pids, cause, cpus=2):
        """Another request waits for all the cores when `cause` is called."""
        self.assertTrue(pids and all(map(support.is_alive, pids)))
        self.observer.ask(support.NEW, {support.CPUS: cpus})
        cause()
        status, grant = self.observer.answer()
        self.assertEqual((status, list(filter(support.is_alive, pids))), (support.SUCCESS, []))
        self.observer.allocate(support.RELEASE, {support.ID: grant[support.ID]})


def lacks_two_cpus():
    return None if {0, 1} <= os.sched_getaffinity(0) else "CPUs 0 and 1"
