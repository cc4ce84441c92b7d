#!/usr/bin/python3 -B
"""`allot exec` on three hosts, through the mpirun on the PATH."""

import os
import re
import signal
import subprocess

from reports import REPORT, ExecCase, expected, lacks_two_cpus, reported
import network
from hosts import OnThreeHosts
from support import ALLOT, lacks_mpi, main

EXEC = [ALLOT, "exec"]


class Launched(OnThreeHosts, ExecCase):
    def setUp(self):
        super().setUp()
        # It listens on the loopback of n0 alone, since no other host needs to reach it.
        self.serve(self.describe("cores: 2, gpus: 2"), "--grace", 1)

    def test_ranks_run_on_their_slots_in_their_order(self):
        number = self.allocate("-w", "n2", "-n", 1, "--label", "first")
        self.run_to_end(ALLOT, "extend", number, "-n", 5, "-g", 1)
        output = self.run_to_end(*EXEC, "--id", number, "--", "sh", "-c", REPORT)
        self.assertEqual(reported(output), expected(number, self.slots(number)))

    def test_the_mixed_slots_job_is_one_line(self):
        output = self.run_to_end(*EXEC, "-N", 3, "-s", "1,c=1,g=1", "-s", "c=1+", "--",
                                 self.example("placement"))
        self.assertEqual(re.findall(r"node=(\S+) cpus=(\S+) gpus=(\S*)", output),
                         [(host, cpu, gpu) for host in self.network.hosts
                          for cpu, gpu in (("0", "0"), ("1", ""))])

    def test_an_mpi_program_on_this_host_is_one_job(self):
        output = self.run_to_end(*EXEC, "-w", "n0", "-n", 2, "--", self.example("placement"))
        self.assertEqual(re.findall(r"rank (\d): node=n0 cpus=(\S+)", output),
                         [("0", "0"), ("1", "1")])

    def test_streams_environment_and_exit_code_pass_through(self):
        job = self.start(*EXEC, "-w", "n1", "--", "sh", "-c", 'cat; echo "$WORD" "$@"; exit 9',
                         "sh", ":", "--", "'", env={"WORD": 'a "b"'}, stdin=subprocess.PIPE,
                         stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        output, _ = job.communicate("in\n")
        self.assertEqual(job.returncode, 9)
        self.assertIn("in\na \"b\" : -- '\n", output)

    def test_processes_are_gone_before_their_cores(self):
        for cause in "kill", "release":
            with self.subTest(cause):
                number = self.allocate("-N", 3)
                job, pids = self.linger("--id", number, ranks=3)

                def end():
                    if cause == "kill":
                        os.kill(job.pid, signal.SIGKILL)
                    self.start(ALLOT, "release", number)
                self.assert_gone_before_regrant(pids, end, cpus=6)


if __name__ == "__main__":
    main(lacks_mpi(), network.lacking(), lacks_two_cpus())
