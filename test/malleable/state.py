#!/usr/bin/python3
"""Every kind of state arrives whole, in each language and by each method."""

import re
import shutil

import mpis
from mpis import OPEN_MPI, support

ALL_NODES = "--nodes=4", "--exclusive"


@mpis.for_each_mpi
class State(mpis.SlurmCase):
    def shuffle(self, mpi, program, turns, options=""):
        output = self.slurm.batch(f"{mpi.run()} -N1 --slot 2,c=1 {options} {program} {turns}",
                                  *ALL_NODES)
        self.assertEqual(re.findall(r"^on (\d)", output, re.M), turns.split(), output)
        self.assertEqual(list(self.slurm.home.glob(".allot-state*")), [])
        return "".join(re.findall(r"in run (\d)", output))

    def check(self, mpi):
        program = mpi.build(self.slurm.home, "test/malleable/shuffle.c")
        # Ranks that were spawned together leave only together, so the first shrink is a relaunch.
        runs = self.shuffle(mpi, program, "1 3 2 3 2 3" if mpi.spawns else "1 3 2")
        self.assertEqual(runs, "001111" if mpi.spawns else "012")

    def test_fortran(self):
        self.shuffle(OPEN_MPI, OPEN_MPI.build(self.slurm.home, "test/malleable/shuffle.f90"),
                     "1 3 2 1")

    def test_python(self):
        shutil.copytree(support.SOURCE / "python/allot_mpi", self.slurm.home / "allot_mpi")
        shutil.copy(support.SOURCE / "test/malleable/shuffle.py", self.slurm.home)
        runs = self.shuffle(OPEN_MPI, "-- /usr/bin/python3 shuffle.py", "1 3 2 3 2 3",
                            "--malleable --launcher mpirun")
        self.assertEqual(runs, "001111")

    def test_it_goes_on_as_it_is_if_its_nodes_do_not_share_the_folder(self):
        program = OPEN_MPI.build(self.slurm.home, "test/malleable/shuffle.c")
        job = self.slurm.submit(f"{OPEN_MPI.run()} -N2 --slot 2,c=1 --no-spawn "
                                f"--state-dir $TMPDIR {program} 3; echo ended", *ALL_NODES)
        mpis.until(lambda: "cannot be relaunched: not all its nodes" in self.slurm.output(job))
        self.assertNotIn("ended", self.slurm.output(job))

    def test_the_examples_keep_their_size_elsewhere_and_agree(self):
        fixed = self.slurm.run(
            OPEN_MPI.build(self.slurm.home, "examples/jacobi/fixed.c").split()[1])
        for source in "fixed.f90", "jacobi.f90", "jacobi.c":
            program = OPEN_MPI.build(self.slurm.home, f"examples/jacobi/{source}").split()[1]
            self.assertEqual(self.slurm.run("mpirun", "-n", "2", program), fixed)
        shutil.copytree(support.SOURCE / "python/allot_mpi", self.slurm.home / "lib/allot_mpi")
        shutil.copy(support.SOURCE / "examples/jacobi/jacobi.py", self.slurm.home / "lib")
        self.assertEqual(self.slurm.run("mpirun", "-n", "2", "/usr/bin/python3", "lib/jacobi.py"),
                         fixed)


if __name__ == "__main__":
    mpis.main()
