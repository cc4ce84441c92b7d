#!/usr/bin/python3 -B
"""The tests of spawn.py under the Open MPI 5 in ALLOT_OMPI5, and spawns in its PRRTE."""

import os

from spawn import OneHost, Spawns, ThreeHosts, TwoJobs  # noqa: F401
from support import ALLOT, CPUS, SUCCESS, lacks_mpi, main, use_ompi5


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
