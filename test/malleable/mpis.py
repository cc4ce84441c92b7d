"""Each MPI and launcher that a malleable program must work under."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

sys.path.append(str(Path(__file__).resolve().parents[1] / "slurm"))
import private_slurm  # noqa: E402
from private_slurm import support  # noqa: E402
from slurm_case import SlurmCase, until  # noqa: E402, F401

INCLUDE = support.SOURCE / "include"


class Mpi(NamedTuple):
    compiler: str
    spawns: bool
    prefix: str = "/usr"
    options: str = ""  # of `allot exec`

    def build(self, folder, source, *more):
        """Returns the options of `allot exec`, and the program."""
        source, compiler = support.SOURCE / source, self.compiler.split()
        if source.suffix == ".f90":
            more += INCLUDE / "allot_mpi/fortran.c", INCLUDE / "allot_mpi/module.f90"
            compiler[0] = compiler[0].replace("mpicc", "mpifort")
        subprocess.run([*compiler, f"-I{INCLUDE}", *more, source, "-o", source.stem], cwd=folder,
                       env={**os.environ, "OMPI_CC": "cc"}, check=True)
        return f"{self.options} -- ./{source.stem}"

    def run(self, options=""):
        return f"PATH={self.prefix}/bin:$PATH allot run {options} -- allot exec"


def from_conda(variable, flags, spawns):
    prefix = os.environ.get(variable)
    return prefix and Mpi(f"{prefix}/bin/mpicc {flags} -Wl,-rpath,{prefix}/lib", spawns, prefix)


OPEN_MPI = Mpi("mpicc", True)
MPIS = {
    "open_mpi_4": OPEN_MPI,
    "open_mpi_5": from_conda("ALLOT_OMPI5", "", False),
    "mpich_4": Mpi("mpicc.mpich", False),
    "mpich_5": from_conda("ALLOT_MPICH5", "-cc=cc", True),
    "srun": Mpi("mpicc.mpich", False, options="--launcher 'srun --mpi=pmi2'"),
}


def for_each_mpi(case):
    """Makes a test of the class's `check(mpi)` for each."""
    for name, mpi in MPIS.items():
        setattr(case, f"test_under_{name}", lambda self, mpi=mpi: self.check(mpi) if mpi else
                self.skipTest("needs ALLOT_OMPI5 and ALLOT_MPICH5"))
    return case


def main():
    support.main(private_slurm.lacking(), support.lacks_mpi(),
                 support.lacks("mpicc.mpich", "gfortran"))
