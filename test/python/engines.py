#!/usr/bin/python3
"""The examples, with Snakemake, Dask and Parsl as they are installed."""

import os
import shutil
import socket
import subprocess
import unittest

from fixtures import (PATIENCE, SOURCE, Run, assert_no_core_shared, lacks_cores, lacks_module, main,
                      scratch_folder, two_core_host)

EXAMPLES = SOURCE / "examples/python"


class Examples(unittest.TestCase):
    def setUp(self):
        self.folder = scratch_folder(self.addCleanup)
        (self.folder / "cluster.yaml").write_text(two_core_host())

    def run_example(self, *words):
        done = subprocess.run(["allot", "run", "--cluster", "cluster.yaml", "--", *words],
                              cwd=self.folder, capture_output=True, text=True, timeout=4 * PATIENCE)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.splitlines()

    def test_workflow(self):
        self.assertEqual(self.run_example(EXAMPLES / "workflow.py"), [
            "pi is about 3.14, says a task on 2 CPUs",
            "the fewest hits were 78368",
            "Command '['sleep', '600']' failed: it reached its time limit"])

    def test_dask(self):
        *logs, result = self.run_example(EXAMPLES / "dask_primes.py")
        self.assertEqual(result, "17984 primes are below 200000")
        runs = [Run(line) for line in logs]
        self.assertEqual([len(run.cpus) for run in runs], [1] * 4)
        assert_no_core_shared(runs)

    @unittest.skipUnless(os.environ.get("ALLOT_PARSL"), "needs ALLOT_PARSL, a Python's prefix")
    def test_parsl(self):
        python = os.environ["ALLOT_PARSL"] + "/bin/python"
        self.assertEqual(self.run_example(python, "-B", EXAMPLES / "parsl_squares.py"),
                         ["the sum is 285, says a task on 2 CPUs"])

    def test_snakemake(self):
        shutil.copytree(EXAMPLES / "snakemake", self.folder, dirs_exist_ok=True,
                        copy_function=shutil.copyfile)
        self.folder.chmod(0o700)
        # With CI=true, Snakemake looks for finished jobs every second, not every ten.
        self.run_example("env", "CI=true", f"XDG_CACHE_HOME={self.folder}/cache",
                         "snakemake", "--profile", "profile")
        self.assertEqual((self.folder / "total.txt").read_text(), f"{5050 + 500500 + 385}\n")
        runs = {log.stem: Run(log.read_text()) for log in (self.folder / "logs").iterdir()}
        self.assertEqual(
            {name: (len(run.cpus), len(run.gpus)) for name, run in runs.items()},
            {"sum-100": (1, 1), "sum-1000": (1, 1), "squares": (1, 0), "total": (2, 0)})
        self.assertEqual({run.host for run in runs.values()}, {socket.gethostname()})
        assert_no_core_shared(list(runs.values()))


if __name__ == "__main__":
    main(lacks_cores(), lacks_module("dask", "snakemake"))
