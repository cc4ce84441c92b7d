"""What the Slurm tests share: one Slurm for each module, and jobs that the test commands."""

import json
import subprocess
import unittest

import private_slurm
from private_slurm import support

until = support.until


class Run:
    """A batch job in which `allot run` idles. Commands run as if its program had started them."""

    def __init__(self, slurm, options, job_options, env=None):
        self.slurm = slurm
        program = "env -0 > $$.part; mv $$.part $SLURM_JOB_ID.env; exec sleep 600"
        # The job outlives allot, so that Slurm cleans up nothing in its place.
        self.id = slurm.submit(f"""allot run -v {options} -- sh -c 'export PID=$PPID; {program}'
                                   echo allot run ended with $?; sleep 600""",
                               *job_options, env=env)
        file = slurm.home / f"{self.id}.env"
        until(lambda: file.exists() or "allot run ended" in self.log())
        assert file.exists(), slurm.output(self.id)
        self.environment = dict(entry.split("=", 1) for entry in file.read_text().split("\0")[:-1])
        self.head, self.pid = self.environment["SLURMD_NODENAME"], self.environment["PID"]

    def run(self, *words, host=None, env=None, **options):
        return self.slurm.run(*words, host=host or self.head,
                              env={**self.environment, **(env or {})}, **options)

    def start(self, *words):
        return self.slurm.start(*words, host=self.head, env=self.environment,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def json(self, *words, **options):
        lines = self.run("allot", *words, "--json", **options).splitlines()
        return json.loads(next(line for line in lines if line.startswith(("{", "["))))

    def log(self):
        return self.slurm.output(self.id)

    def further_jobs(self):
        return {job: nodes for job, nodes in self.slurm.jobs().items() if job != self.id}

    def all_further_jobs(self, columns="%D"):
        """What squeue says of each that allot has ever submitted, oldest first."""
        return self.slurm.run("squeue", "--noheader", "--states=all", "--sort=i",
                              f"--format={columns}",
                              f"--name=allot-{self.id}-{self.pid}").splitlines()


class SlurmCase(unittest.TestCase):
    site = {}  # arguments for Slurm

    @classmethod
    def setUpClass(cls):
        cls.slurm = private_slurm.Slurm(**cls.site)
        cls.addClassCleanup(cls.slurm.close)

    def setUp(self):
        self.addCleanup(self.slurm.reset)

    def job(self, options="", job_options="--nodelist=n[0-1] --exclusive", env=None):
        return Run(self.slurm, options, job_options.split(), env)

    def occupy(self, nodes):
        job = self.slurm.submit("sleep 600", f"--nodelist={nodes}", "--exclusive")
        until(lambda: self.slurm.jobs()[job])
        return job

    def build(self, source, compiler="mpicc"):
        """Builds an MPI program in the user's folder."""
        source = support.SOURCE / source
        pmix = ["pkg-config", "--cflags", "--libs", "pmix"] if "pmix" in source.read_text() else []
        flags = subprocess.check_output(pmix, text=True).split() if pmix else []
        subprocess.run([*compiler.split(), f"-I{support.SOURCE}/include", source, *flags, "-o",
                        self.slurm.home / source.stem], check=True)
