#!/usr/bin/python3 -B
"""PMIx_Spawn under `allot run`, on one host and across a Slurm job."""

import sys

from reports import HOST, REPORT, ExecCase, lacks_two_cpus, reported
from support import ALLOT, BUILD, SOURCE, main

sys.path.append(str(SOURCE / "test/slurm"))
import private_slurm  # noqa: E402

SPAWNER = BUILD / "test/steps/spawner"
ONE_CORE = "alloc:pmix.cpuperproc=1"


class Spawned(ExecCase):
    def spawn(self, *words):
        cluster = self.write("cluster.yaml", f"version: 1\nnodes: {{hosts: {HOST}, cores: 2}}\n")
        return self.run_to_end(ALLOT, "run", "--cluster", cluster, "--", SPAWNER, *words)

    def test_ranks_run_on_a_named_allocation_or_on_the_parents_own(self):
        for target in ["pmix.alloc.id=ID"], ["pmix.alloc.id=1"], []:
            with self.subTest(target):
                *ranks, end = self.spawn("first:pmix.num.slots=2", *target, "--", 2, "sh", "-c",
                                         REPORT).splitlines()
                self.assertEqual([(row[0], row[1], row[4]) for row in reported("\n".join(ranks))],
                                 [("0/2", "1", {0}), ("1/2", "1", {1})])
                self.assertEqual(end, "spawn-1 ended 0 0 ")

    def test_one_call_allocates_and_starts_several_programs(self):
        output = self.spawn(ONE_CORE, "pmix.wdir=/etc", "--", 1, "sh", "-c",
                            "echo $ALLOT_RANK $PWD", ":", 1, "printenv", "ALLOT_RANK")
        self.assertCountEqual(output.splitlines(), ["0 /etc", "1", "spawn-1 ended 0 0 "])

    def test_the_event_says_how_it_ended(self):
        for words, end in [(["--", 1, "sh", "-c", "exit 3"], "-187 3"),
                           (["--", 1, "sh", "-c", "kill -9 $$"], "-184 137"),
                           (["--", 1, "no-such-program"], "-181 127 cannot run 'no-such-program'"),
                           (["alloc:pmix.alloc.time=1", "--", 1, "sleep", 1000],
                            "-180 143 it reached its time limit")]:
            with self.subTest(end):
                self.assertIn(f"ended {end}", self.spawn(ONE_CORE, *words))

    def test_a_refusal_has_its_status_and_its_reason(self):
        for words, status, reason in [
                ([ONE_CORE, "--", 3, "true"], -188, "core"),
                (["--", 1, "true"], -46, "has no allocation"),
                (["first:pmix.num.slots=1", "--", 2, "true"], -28, "it needs 2 slots"),
                ([ONE_CORE, "pmix.mapby=node", "--", 1, "true"], -47, "'pmix.mapby'")]:
            with self.subTest(reason):
                output = self.run_to_end("sh", "-c", '"$@" 2>&1', "sh", "taskset", "-c", "0,1",
                                         ALLOT, "run", "--", SPAWNER, *words)
                self.assertIn(f"refused {status}", output)
                self.assertIn(reason, output)

    def test_output_reaches_a_parent_that_asks_for_it(self):
        def printed(pull, count):
            return self.run_to_end(ALLOT, "run", "--", "sh", "-c", f'"$@" >{self.folder}/got', "sh",
                                   SPAWNER, ONE_CORE, pull, "pmix.fwd.stdout=true", "--", 1, "seq",
                                   count)

        self.assertEqual(printed("pull", 300_000), "")
        self.assertEqual((self.folder / "got").read_text().splitlines(),
                         [*map(str, range(1, 300_001)), "spawn-1 ended 0 0 "])
        self.assertEqual(printed(ONE_CORE.replace("cpuperproc", "num.slots"), 2), "1\n2\n")

    def test_ranks_reach_the_jobs_nodes_and_borrowed_ones(self):
        if private_slurm.lacking():
            self.skipTest(f"needs {private_slurm.lacking()}")
        with private_slurm.Slurm() as slurm:
            output = slurm.batch(f"allot run --grow 1 -- {BUILD}/examples/client/spawn 6 hostname",
                                 "--nodelist=n[0-1]", "--exclusive", "--partition=small")
        self.assertEqual(sorted(output.split()), ["n0", "n0", "n1", "n1", "n2", "n2"])


main(lacks_two_cpus())
