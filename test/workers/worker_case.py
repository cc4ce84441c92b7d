"""What the workers' tests share: a Slurm and a job for each class, and drivers to run in it."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
sys.path += [str(SOURCE / folder) for folder in ("test/slurm", "test/launchers", "python")]
import cloudpickle  # noqa: E402
import private_slurm  # noqa: E402
import support  # noqa: E402
from slurm_case import Run  # noqa: E402

import allot  # noqa: E402
from inside import NODES  # noqa: E402

until = support.until
DRIVE = ("import pickle, sys; function, arguments = pickle.load(open(sys.argv[1], 'rb')); "
         "result = function(*arguments); open(sys.argv[1], 'wb').write(pickle.dumps(result))")


def main(*lacking):
    support.main(private_slurm.lacking(), *lacking)


def install(slurm, *modules):
    """Lets jobs import allot and modules of this folder. Their user may not read the source."""
    shutil.copytree(Path(allot.__file__).parent, slurm.home / "allot")
    for module in "inside", *modules:
        shutil.copy(Path(__file__).with_name(f"{module}.py"), slurm.home)
    slurm.environment.update(PYTHONPATH=str(slurm.home), ALLOT_PATIENCE=str(support.PATIENCE))


class Driver:
    """A function of the test's main module, which runs in a new Python on the job's first node."""

    def __init__(self, job, folder, function, arguments):
        descriptor, name = tempfile.mkstemp(dir=job.slurm.home)
        with open(descriptor, "wb") as file:
            cloudpickle.dump((function, arguments), file)
        os.chown(name, private_slurm.UID, private_slurm.UID)
        self.file = Path(name)
        # The shell stays in between, since nsenter would stop for good if its own child stopped.
        self.process = job.slurm.start(
            "sh", "-c", 'cd "$0" && "$@"; exit', folder, sys.executable, "-c", DRIVE, name,
            host=job.head, env=job.environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def result(self):
        """What the function returns. Afterwards, `out` and `err` have what was printed."""
        self.out, self.err = self.process.communicate(timeout=2 * support.PATIENCE)
        assert self.process.returncode == 0, f"{self.process.returncode}: {self.out}{self.err}"
        return pickle.loads(self.file.read_bytes())


class WorkerCase(unittest.TestCase):
    """The tests of a class share a job of n0 and n1, which has borrowed n2.

    Each has a `folder` of its own, in which its drivers start.
    """

    site = {}  # arguments for Slurm
    run_options = ""
    job_options = ""
    job_environment = None
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.slurm = cls.enterClassContext(private_slurm.Slurm(**cls.site))
        install(cls.slurm)
        cls.job = Run(cls.slurm, f"--grow 1 --linger unlimited {cls.run_options}",
                      f"--nodelist=n[0-1] --exclusive {cls.job_options}".split(),
                      cls.job_environment)
        cls.gather_nodes()

    @classmethod
    def gather_nodes(cls):
        """Returns once all three nodes are in the job, and idle."""
        grant = cls.job.json("alloc", "-N", len(NODES), "-w", ",".join(NODES))
        cls.job.run("allot", "release", grant["id"])

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(dir=self.slurm.home))
        os.chown(self.folder, private_slurm.UID, private_slurm.UID)

    def begin(self, function, *arguments):
        return Driver(self.job, self.folder, function, arguments)

    def call(self, function, *arguments):
        return self.begin(function, *arguments).result()

    def assert_all(self, results, expected):
        self.assertEqual(results, dict.fromkeys(results, expected))
