#!/usr/bin/python3
"""The Jacobi example borrows nodes and is preempted from them, and ends with a fixed run's bits.

ALLOT_RESIZES says how often its size changes. An even number ends on one node, which is quick even
where ranks that share a CPU poll busily.
"""

import os
import re
import subprocess

import mpis
from mpis import OPEN_MPI, support, until

RESIZES = int(os.environ.get("ALLOT_RESIZES", 2))
PROBLEM = "60 2000"


@mpis.for_each_mpi
class BusyQueue(mpis.SlurmCase):
    site = {"settings": {"PreemptType": "preempt/partition_prio", "PreemptMode": "CANCEL"},
            "partition": "PriorityTier=0 GraceTime=10"}

    def wait_for_ranks(self, job, count):
        try:
            until(lambda: re.findall(r"(\d+) ranks", self.slurm.output(job))[-1:] == [str(count)])
        except AssertionError:
            self.fail(f"it does not run on {count}:\n{self.slurm.output(job)}")

    def preempt(self):
        return self.slurm.submit("sleep 600", "--partition=small", "--nodelist=n[1-2]",
                                 "--exclusive")

    def check(self, mpi, source="jacobi.c"):
        home = self.slurm.home
        (home / "enough").unlink(missing_ok=True)
        fixed = mpi.build(home, "examples/jacobi/fixed.c").split()[-1]
        program = mpi.build(home, f"examples/jacobi/{source}",
                            support.SOURCE / "test/malleable/pace.c")
        self.occupy("n3")
        other = self.preempt()
        job = self.slurm.submit(f"{mpi.run('--grow 2 --linger 0')} -N1-3 --slot c=1 {program} "
                                f"{PROBLEM}", "--nodelist=n0", "--exclusive")
        self.wait_for_ranks(job, 1)
        for turn in range(RESIZES):
            if turn % 2 == 0:
                self.slurm.run("scancel", other)
                self.wait_for_ranks(job, 2 if "srun" in mpi.options else 3)
            else:
                other = self.preempt()
                self.wait_for_ranks(job, 1)
        (home / "enough").touch()
        output = self.slurm.wait(job)
        self.assertIn(self.slurm.run(fixed, *PROBLEM.split()), output)
        self.assertNotIn("stopped, because", output, output)
        # Slurm may hand the two nodes over one by one.
        self.assertGreaterEqual(len(re.findall("going on|restarting", output)), RESIZES)
        if mpi == OPEN_MPI:  # MPICH relaunches a program of one rank
            self.assertIn("going on with 3 nodes", output)

    def test_in_fortran(self):
        self.check(OPEN_MPI, "jacobi.f90")

    def test_the_two_forms_differ_by_at_most_15_lines(self):
        for suffix in ".c", ".f90":
            files = (support.SOURCE / f"examples/jacobi/{name}{suffix}" for name in
                     ("fixed", "jacobi"))
            difference = subprocess.run(["diff", *files], capture_output=True, text=True).stdout
            self.assertIn(len(re.findall("^[<>]", difference, re.M)), range(1, 16))


if __name__ == "__main__":
    mpis.main()
