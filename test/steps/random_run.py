#!/usr/bin/python3 -B
"""A seeded run of execs, spawns, releases, expiries and kills on two cores.

Each rank locks a file for the core that the kernel has it on, and hands the lock to a detached
process. The kernel frees a lock only when all who hold it are dead, so a rank that finds its core
locked has been given one on which another process still lives.

ALLOT_SEED and ALLOT_ACTIONS choose another run, or a longer one.
"""

import os
import random
import signal
import subprocess

from reports import ExecCase, lacks_two_cpus
from support import ALLOT, CPUS, ID, RELEASE, SUCCESS, is_alive, lacks_mpi, main, until

SEED = int(os.environ.get("ALLOT_SEED", 1))
ACTIONS = int(os.environ.get("ALLOT_ACTIONS", 40))
OCCUPY = """cd {folder}
cpu=$(sed -n 's/^Cpus_allowed_list:.//p' /proc/self/status)
exec 9>>core$cpu
if flock -n 9; then echo "alone on $cpu"; else echo "shares $cpu"; fi >>log
setsid sh -c 'trap "" TERM; exec sleep 1000' &
"""


class RandomRun(ExecCase):
    def setUp(self):
        super().setUp()
        self.random = random.Random(SEED)
        self.occupy = OCCUPY.format(folder=self.folder)
        self.log = self.write("log", "")
        self.serve_this_host("--grace", 0.2)
        self.jobs = []

    def lines(self):
        return self.log.read_text().splitlines()

    def start_exec(self, *options, then):
        job = self.start(ALLOT, "exec", *options, "--", "sh", "-c", self.occupy + then,
                         stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.jobs.append(job)
        return job

    def size(self):
        return self.random.choice([1, 1, 2])

    def short_exec(self):
        self.start_exec("-n", self.size(), then=f"sleep 0.0{self.random.randrange(9)}")

    def expiry(self):
        self.start_exec("-n", self.size(), "-t", "0.1s", then="trap '' TERM; sleep 1000")

    def running_exec(self, *options):
        started = self.folder / f"started{len(self.jobs)}"
        job = self.start_exec(*options, then=f"touch {started}; sleep 1000")
        until(started.exists)
        self.short_exec()  # it waits for these very cores
        return job

    def kill(self):
        self.running_exec("-n", self.size()).kill()

    def release(self):
        grant = self.observer.grant({"pmix.num.slots": self.size()})
        self.running_exec("--id", grant[ID])
        self.assertEqual(self.observer.allocate(RELEASE, {ID: grant[ID]})[0], SUCCESS)

    def spawn(self):
        grant = self.parent.grant({CPUS: 1})
        self.assertEqual(self.parent.spawn(f"{ID}={grant[ID]}", 1,
                                           "sh=" + self.occupy.replace("\n", "; ")[:-2]), SUCCESS)
        child, = self.probes(1)
        self.short_exec()
        child.close()
        self.assertEqual(self.parent.allocate(RELEASE, {ID: grant[ID]})[0], SUCCESS)
        self.assertFalse(is_alive(child.pid))

    def test_no_core_ever_has_two_live_processes(self):
        actions = [self.short_exec, self.short_exec, self.expiry, self.kill, self.release]
        if not lacks_mpi():
            self.start(ALLOT, "wrap", "--server", self.uri, "--", "mpirun", "-n", 1, "--bind-to",
                       "none", *self.probe)
            self.parent, = self.probes(1)
            actions.append(self.spawn)
        for _ in range(ACTIONS):
            self.random.choice(actions)()
        for job in self.jobs:
            self.assertIn(job.wait(), (0, 143, 137, -signal.SIGKILL))
        self.assertEqual(set(self.lines()), {"alone on 0", "alone on 1"}, f"seed {SEED}")
        self.assertGreaterEqual(len(self.lines()), ACTIONS // 2)

    def test_the_locks_do_notice_sharing(self):
        self.running_exec("-n", 2)
        self.run_to_end("taskset", "-c", 0, "sh", "-c", self.occupy.split("setsid")[0])
        until(lambda: "shares 0" in self.lines() or "shares 1" in self.lines())


main(lacks_two_cpus())
