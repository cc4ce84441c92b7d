#!/usr/bin/python3
"""Each MPI's programs get its own launcher, on the job's nodes and on borrowed ones."""

import os
import shutil
import unittest

import private_slurm
from private_slurm import support
from slurm_case import SlurmCase

TWO_NODES = "--nodelist=n[0-1]", "--exclusive"
BUILT_IN = os.environ.get("ALLOT_OMPI_BUILT_IN")
EXECUTOR = """python3 -c 'import allot
with allot.Executor(slots=3) as executor:
    executor.submit_command(["./rod", "3"]).result()'"""


class DebiansMpich(SlurmCase):
    compiler, mpiexec, prefix = "mpicc.mpich", "mpiexec.mpich", None

    def setUp(self):
        super().setUp()
        self.build("test/slurm/rod.c", self.compiler)

    def batch(self, script, code=0):
        path = f"PATH={self.prefix}/bin:$PATH; " if self.prefix else ""
        return self.slurm.batch(path + script, *TWO_NODES, code=code)

    def check(self, script, ranks):
        """They form one job, and compute what one rank does."""
        alone = self.slurm.run("./rod", "3")
        self.assertIn(alone.replace("1 ranks", f"{ranks} ranks"), self.batch(script))

    def test_exec_finds_hydra_which_reaches_borrowed_nodes(self):
        self.check("allot run --grow 2 -- allot exec -N4 --slot c=1 -- ./rod 3", 4)

    def test_exec_under_srun(self):
        self.check("allot run -- allot exec -n3 --launcher 'srun --mpi=pmi2' -- ./rod 3", 3)

    def test_srun_gets_the_nodes_of_one_job_or_is_refused_before_any_are_borrowed(self):
        srun = "allot exec --launcher 'srun --mpi=pmi2' --slot c=1"
        output = self.batch(f"allot run -v --grow 2 -- {srun} -N3 -- ./rod 3", 4)
        self.assertIn("srun cannot span two jobs", output)
        self.assertNotIn("joined", output)
        alone = self.slurm.run("./rod", "3")
        output = self.slurm.batch(f"allot run --grow 2 -- {srun} -N2 -- ./rod 3", "--nodes=1",
                                  "--exclusive")
        self.assertIn(alone.replace("1 ranks", "2 ranks"), output)

    def test_the_executor(self):
        shutil.copytree(support.SOURCE / "python/allot", self.slurm.home / "allot")
        self.check(f"allot run -- {EXECUTOR}", 3)

    def test_a_script_may_start_hydra_by_itself(self):
        self.check(f"allot run -- {self.mpiexec} -n 2 ./rod 3", 2)

    def test_wrap_around_hydra_and_srun(self):
        self.check(f"allot wrap -- {self.mpiexec} -n 2 ./rod 3", 2)
        self.check("allot wrap -- srun --mpi=pmi2 -n 2 ./rod 3", 2)

    def test_the_other_familys_launcher_is_refused(self):
        output = self.batch("allot run -- allot exec -n2 --launcher mpirun.openmpi -- ./rod 3", 2)
        self.assertIn("linked to MPICH, but 'mpirun.openmpi' is Open MPI's", output)


@unittest.skipUnless(os.environ.get("ALLOT_MPICH5"), "needs ALLOT_MPICH5, the prefix of MPICH 5")
class Mpich5(DebiansMpich):
    prefix = os.environ.get("ALLOT_MPICH5")
    compiler, mpiexec = f"{prefix}/bin/mpicc -cc=cc -Wl,-rpath,{prefix}/lib", "mpiexec"


@unittest.skipUnless(BUILT_IN, "needs ALLOT_OMPI_BUILT_IN, an Open MPI with its own PMIx")
class BuiltInPmix(SlurmCase):
    def test_wrap_refuses_it_and_exec_runs_it(self):
        self.build("test/slurm/rod.c", f"env OMPI_CC=cc {BUILT_IN}/bin/mpicc")
        path = f"PATH={BUILT_IN}/bin:$PATH"
        self.assertIn("has PMIx built into", self.slurm.batch(
            f"{path} allot wrap -- mpirun -n 1 ./rod 3", *TWO_NODES, code=2))
        self.assertIn("3 ranks", self.slurm.batch(
            f"{path} allot run --grow 1 -- allot exec -N3 --slot c=1 -- ./rod 3", *TWO_NODES))


if __name__ == "__main__":
    support.main(private_slurm.lacking(), support.lacks_mpi(), support.lacks("mpicc.mpich"))
