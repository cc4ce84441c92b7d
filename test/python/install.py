#!/usr/bin/python3
"""Installs the package with pip, from a wheel and from a git URL, offline, and uses it."""

import os
import re
import shutil
import subprocess
import sys
import unittest

from fixtures import PATIENCE, SOURCE, lacks_module, main, scratch_folder

OFFLINE = ["--no-index", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"]
PROGRAM = """
import allot, os, sys
assert allot.__file__.startswith(sys.prefix), allot.__file__
assert os.path.exists(os.path.join(allot.__path__[0], "py.typed"))
with allot.allocate(cores=1) as allocation:
    assert len(allocation.slots()) == 1
with allot.Executor() as executor:
    print(executor.submit(lambda: allot.__version__).result())
"""


class Installing(unittest.TestCase):
    def setUp(self):
        self.folder = scratch_folder(self.addCleanup)
        self.project = self.folder / "project"
        shutil.copytree(SOURCE / "python", self.project / "python",
                        ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(SOURCE / "pyproject.toml", self.project)
        self.run_program("chmod", "-R", "u+w", self.project)
        # The dependencies, and pip itself, are the system's.
        self.run_program(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip",
                         "venv")
        self.python = self.folder / "venv/bin/python"

    def run_program(self, *words):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(words, cwd=self.folder, env=environment, capture_output=True,
                              text=True, timeout=PATIENCE)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def check_installed(self):
        release = self.run_program("allot", "--version").split()[1]
        self.assertEqual(self.run_program("allot", "run", "--", self.python, "-c", PROGRAM),
                         release + "\n")

    def test_from_a_wheel(self):
        self.run_program(self.python, "-m", "pip", "wheel", *OFFLINE, "--no-deps", self.project)
        wheel, = self.folder.glob("allot-*-py3-none-any.whl")
        self.run_program(self.python, "-m", "pip", "install", *OFFLINE, wheel)
        self.check_installed()

    def test_from_a_git_url(self):
        git = ["git", "-C", self.project, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        for words in ["init"], ["add", "."], ["commit", "-m", "Add the package"]:
            self.run_program(*git, *words)
        self.run_program(self.python, "-m", "pip", "install", *OFFLINE,
                         f"git+file://{self.project}")
        self.check_installed()


class Lists(unittest.TestCase):
    def test_make_installs_every_module(self):
        listed = re.findall(r"python/allot/(\S+\.py)", (SOURCE / "python/local.am").read_text())
        self.assertEqual(listed, sorted(path.name for path in SOURCE.glob("python/allot/*.py")))


if __name__ == "__main__":
    main(lacks_module("pip", "setuptools", "wheel"), not shutil.which("git") and "git")
