#!/usr/bin/python3 -B
"""The tests of spawn.py under the Open MPI 5 in ALLOT_OMPI5, and spawns in its PRRTE."""

import os
import subprocess

import spawn
from spawn import MPIRUN, OneHost, Spawns, TwoJobs  # noqa: F401
from support import ALLOT, CPUS, PATIENCE, SUCCESS, lacks_mpi, main, use_ompi5

SEVERAL_SPAWNS = "Open MPI 5.0.11 seldom survives several spawns across hosts, without allot too"


class ThreeHosts(spawn.ThreeHosts):
    # It often loses its route to a second new host, without allot too.
    new_hosts = ["n1"]

    def test_the_elastic_example_spreads_over_new_hosts(self):
        self.skipTest(SEVERAL_SPAWNS)

    def test_the_malleable_example_shrinks_regrows_and_counts_right(self):
        self.skipTest(SEVERAL_SPAWNS)

    def attempt(self, *words):
        """Returns the output, and how it ended. A corrupt heap shows as any signal."""
        job = self.start("timeout", "--kill-after", 1, PATIENCE // 3, *words,
                         stdout=subprocess.PIPE)
        output, _ = job.communicate()
        return output, "a signal" if job.returncode < 0 else job.returncode

    def test_one_mpi_spawn_spreads_over_the_hosts(self):
        """It is tried again only after a failure that mpirun also shows without allot."""
        mpirun = [*MPIRUN, "--host", "n0,n1,n2"]
        control = self.example("stock_spawn", "test/launchers")
        command = [*self.serve(), *mpirun, self.example("elastic"), 5, 1]
        without_allot = set()
        for _ in range(8):
            output, end = self.attempt(*command)
            if end == 0:
                return self.assert_spread(output, 1)
            for _ in range(100):
                if end not in without_allot:
                    without_allot.add(self.attempt(*mpirun, control)[1])
            self.assertIn(end, without_allot, "mpirun does not fail this way without allot")
        self.fail("every attempt failed")


class WrappedDvm(Spawns):
    def setUp(self):
        super().setUp()
        self.prun = self.dvm(wrap=[ALLOT, "wrap", "--"])

    def test_the_children_of_each_job_run_on_its_grant(self):
        for _ in range(2):
            job = self.start(*self.prun, "--bind-to", "core", "-n", 1, *self.probe)
            parent, = self.probes(1)
            grant = parent.grant({CPUS: 1})
            self.assertEqual(parent.spawn(1), SUCCESS)
            children = self.probes(1)
            self.assert_on_slots(parent, grant, children)
            self.leave(parent, grant, children)
            parent.close()
            self.assertEqual(job.wait(), 0)

    def test_exec_launches_through_prun(self):
        self.allotd()
        output = self.run_to_end(ALLOT, "exec", "-n", 2, "--launcher", " ".join(self.prun), "--",
                                 "grep", "Cpus_allowed_list", "/proc/self/status")
        self.assertEqual(len(set(output.splitlines())), 2)
        self.assertNotIn(f"0-{os.cpu_count() - 1}\n", output)


main(use_ompi5(), lacks_mpi())
