#!/usr/bin/python3 -B
"""Inside a real Flux instance of three nodes, which Slurm has started."""

import json
import sys

from reports import REPORT, lacks_two_cpus, reported
from support import SOURCE, lacks, lacks_mpi, main

sys.path.append(str(SOURCE / "test/slurm"))
import private_slurm  # noqa: E402
from slurm_case import SlurmCase  # noqa: E402

# Flux's scheduler cannot give a job two cores of one node and one of another.
ON_THREE_CORES = "flux alloc -n 3 -t 5m"


class InFlux(SlurmCase):
    def output_of(self, script, start="allot run"):
        """What a script prints, apart from what Flux's brokers log."""
        (self.slurm.home / "script").write_text(f"set -e; exec >printed\n{script}")
        self.slurm.batch(f"srun --mpi=pmi2 --ntasks-per-node=1 --cpu-bind=none flux start "
                         f"{start} -- sh script", "--nodelist=n[0-2]", "--exclusive")
        return (self.slurm.home / "printed").read_text()

    def test_the_cluster_is_the_instances_cores_until_its_end(self):
        ours, flux = (json.loads(line)["execution"] for line in self.output_of(
            """id=$(allot alloc -n 3)
               allot alloc -n 4 || [ $? = 4 ]
               allot export R $id
               flux kvs get resource.R""", f"{ON_THREE_CORES} allot run").splitlines())
        self.assertEqual((ours["R_lite"], ours["nodelist"]), (flux["R_lite"], flux["nodelist"]))
        self.assertAlmostEqual(ours["expiration"], flux["expiration"], delta=1)

    def test_a_task_has_only_what_it_is_bound_to(self):
        self.assertIn("1 node: cores=1", self.output_of("allot show", "flux run -n 1"))

    def test_ranks_run_on_their_slots_in_their_order(self):
        lines = self.output_of(f"""id=$(allot alloc -w n1 -n 1 --label first)
                                   allot extend $id -w n0 -n 2 >/dev/null
                                   allot exec --id $id -- sh -c '{REPORT}'
                                   allot export rankfile $id""",
                               f"{ON_THREE_CORES} allot run").splitlines()
        slots = [line.replace("=", " ").split() for line in lines[3:]]
        self.assertEqual([row[3:5] for row in reported("\n".join(lines[:3]))],
                         [(words[2], {int(words[4])}) for words in slots])

    def test_input_and_the_exit_code_pass_through(self):
        self.assertEqual(
            self.output_of("echo in | allot exec -w n1 -- sh -c 'cat; exit 9' || echo $?"),
            "in\n9\n")

    def test_nothing_is_left_when_exec_is_killed_though_ranks_ignore_sigterm(self):
        self.assertEqual(self.output_of(
            """allot exec -N 3 -- sh -c 'trap "" TERM; setsid sleep 1001 & echo $! >>pids; wait' &
               until [ "$(cat pids 2>/dev/null | wc -l)" = 3 ]; do sleep 0.1; done
               kill -KILL $!
               allot alloc -N 3 >/dev/null
               for pid in $(cat pids); do grep -qs 1001 /proc/$pid/cmdline || echo gone; done"""),
            "gone\n" * 3)

    def test_spawns_reach_every_node(self):
        self.build("examples/mpi/elastic.c")
        output = self.output_of("allot wrap -- mpirun -n 1 --bind-to core ./elastic 5 1", "env")
        for host in "n0", "n1", "n2":
            self.assertIn(f"ran on {host}:1", output)
        self.assertIn("pi is 3.141592654", output)


main(lacks("flux"), private_slurm.lacking(), lacks_mpi(), lacks_two_cpus(), optional=True)
