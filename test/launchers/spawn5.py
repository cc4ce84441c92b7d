#!/usr/bin/python3 -B
"""The tests of spawn.py under the Open MPI 5 in ALLOT_OMPI5, and spawns in its PRRTE."""

import os
import subprocess

import spawn
from spawn import MPIRUN, OneHost, Spawns, TwoJobs  # noqa: F401
from support import ALLOT, CPUS, PATIENCE, SUCCESS, lacks_mpi, main, use_ompi5


class ThreeHosts(spawn.ThreeHosts):
    # Open MPI 5.0.11 does not survive repeated MPI spawns across hosts: see stock_spawn.c.
    test_the_elastic_example_spreads_over_new_hosts = None
    test_the_malleable_example_shrinks_regrows_and_counts_right = None
    # It often loses its route to a second new host, without allot too.
    new_hosts = ["n1"]

    def attempt(self, *words):
        job = self.start("timeout", PATIENCE, *words, stdout=subprocess.PIPE)
        return job.communicate()[0], job.returncode

    def test_one_mpi_spawn_spreads_over_the_hosts(self):
        mpirun = [*MPIRUN, "--host", "n0,n1,n2"]
        command = [*self.serve(), *mpirun, self.example("elastic"), 5, 1]
        output, code = self.attempt(*command)
        if code != 0:
            control = self.example("stock_spawn", "test/launchers")
            self.assertIn(code, (self.attempt(*mpirun, control)[1] for _ in range(5)),
                          "mpirun does not fail this way without allot")
            output, code = self.attempt(*command)
        self.assertEqual(code, 0)
        self.assert_spread(output, 1)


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
