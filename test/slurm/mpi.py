#!/usr/bin/python3
"""A two-node job's MPI program grows to four nodes through a real Slurm, and shrinks."""

import private_slurm
from private_slurm import support
from slurm_case import SlurmCase


class Mpi(SlurmCase):
    def test_a_program_grows_computes_on_all_nodes_shrinks_and_grows_again(self):
        self.build("examples/slurm/grow.c")
        nodes = "squeue --noheader --states=RUNNING,COMPLETING --sort=i --format=%N"
        shrunk = f'until [ "$({nodes})" = "n[0-1]" ]; do sleep 0.1; done'
        output = self.slurm.batch(
            "allot wrap --grow 2 --linger 0 -- mpirun -n 1 --bind-to core "
            f"./grow 4 '{nodes}' 2 '{shrunk}' 4 '{nodes}'", "--nodelist=n[0-1]", "--exclusive")
        on_four = ["pi is 3.141592654, computed on n0 n1 n2 n3", "n[0-1]", "n[2-3]"]
        self.assertEqual(output.splitlines(),
                         [*on_four, "pi is 3.141592654, computed on n0 n1", *on_four])
        self.assertEqual(self.slurm.jobs().keys() - {"1"}, set())

    def test_the_loss_of_a_node_that_it_has_released_does_not_end_it(self):
        self.build("examples/slurm/grow.c")
        lose = "sleep 1; scancel $(squeue --noheader --nodelist=n3 --format=%i); sleep 3"
        output = self.slurm.batch(
            f"allot wrap --grow 2 -- mpirun -n 1 --bind-to core ./grow 4 2 '{lose}' 2",
            "--nodelist=n[0-1]", "--exclusive")
        self.assertEqual(output.count("computed on n0 n1\n"), 2, output)

    def test_unbound_ranks_count_as_using_their_nodes(self):
        output = self.slurm.batch("allot wrap -- mpirun -n 1 --bind-to none allot alloc -N1 --json",
                                  "--nodelist=n[0-1]", "--exclusive")
        self.assertIn('"n1"', output)

    def test_a_script_around_mpirun_runs_only_once(self):
        script = self.slurm.home / "script"
        script.write_text('#!/bin/sh\necho "run $*" >> runs\n')
        script.chmod(0o755)
        self.assertEqual(self.slurm.batch("allot wrap --grow 1 -- ./script x; cat runs"), "run x\n")


if __name__ == "__main__":
    support.main(private_slurm.lacking(), support.lacks_mpi())
