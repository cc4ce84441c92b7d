"""What the Python package's tests share: a private allotd, and scripts in their own processes."""

import importlib.util
import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "launchers"))
from support import BUILD, PATIENCE, SOURCE, isolate, until  # noqa: E402

CLUSTER = """
    version: 1
    pools: {type: license, size: 4, unit: seats}
    racks:
      names: rack[0-1]
      nodes: {hosts: "n[0-3]", cores: 8, threads: 2, gpus: {count: 2, model: A100}, memory: 16 GB,
              ssd: 1 TB, nics: {fabric: infiniband}}
    queues: {short: {max_time: 1h}}
"""

sys.path.insert(0, str(SOURCE / "python"))
os.environ.update(PYTHONPATH=str(SOURCE / "python"), PATH=f"{BUILD}:{os.environ['PATH']}")


def main(*lacking):
    """Runs the tests of the main module, unless one of the arguments names what they need."""
    isolate()
    for need in filter(None, (lacks_module("cffi", "cloudpickle"), *lacking)):
        print(f"SKIP: needs {need}")
        sys.exit(1 if os.environ.get("ALLOT_NO_SKIP") else 77)
    # A shell ignores SIGINT for what it runs in the background, and tasks would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    result = unittest.main(verbosity=2, exit=False).result
    for _, reason in result.skipped:
        print(reason)
    sys.exit(not result.wasSuccessful() or bool(result.skipped and os.environ.get("ALLOT_NO_SKIP")))


def lacks_module(*names):
    return next((f"the Python module {name}" for name in names
                 if not importlib.util.find_spec(name)), None)


def lacks_cores():
    return not os.sched_getaffinity(0) >= {0, 1} and "CPUs 0 and 1"


def two_core_host():
    """A cluster file for CPUs 0 and 1 of this host, with two GPUs that it need not have."""
    return json.dumps({"version": 1, "nodes": {"hosts": socket.gethostname(), "cores": 2, "gpus": 2,
                                               "memory": "1 GB"}})


class Run:
    """Where and when a task ran, from its own line "HOST cpus=0,1 gpus=0 from=TIME to=TIME"."""

    def __init__(self, line):
        self.line = line.strip()
        self.host, *pairs = line.split()
        fields = dict(pair.split("=") for pair in pairs)
        self.cpus, self.gpus = (set(filter(None, fields.get(name, "").split(",")))
                                for name in ("cpus", "gpus"))
        self.start, self.end = float(fields["from"]), float(fields["to"])


def assert_no_core_shared(runs):
    """Nor a GPU."""
    for a, b in itertools.combinations(runs, 2):
        at_once = a.host == b.host and a.start < b.end and b.start < a.end
        assert not (at_once and (a.cpus & b.cpus or a.gpus & b.gpus)), f"{a.line}\n{b.line}"


def end(process):
    process.terminate()
    try:
        process.communicate(timeout=PATIENCE)
    finally:
        process.kill()


def scratch_folder(add_cleanup):
    folder = Path(tempfile.mkdtemp(prefix="allot-"))
    add_cleanup(shutil.rmtree, folder, ignore_errors=True)
    return folder


class Daemon:
    """An allotd that a process with `environment` finds by itself."""

    def __init__(self, add_cleanup, *options, cluster=None):
        self.folder = scratch_folder(add_cleanup)
        (self.folder / "tmp").mkdir()
        self.environment = {"ALLOT_RUNTIME_DIR": str(self.folder / "run"),
                            "TMPDIR": str(self.folder / "tmp")}
        if cluster:
            (self.folder / "cluster.yaml").write_text(textwrap.dedent(cluster))
            options += ("--cluster", self.folder / "cluster.yaml")
        self.uri_file = self.folder / "run/uri"
        with open(self.folder / "log", "w") as log:
            self.process = subprocess.Popen([BUILD / "allotd", *options], stderr=log,
                                            env=os.environ | self.environment)
        add_cleanup(end, self.process)
        until(lambda: self.uri_file.exists() or self.process.poll() is not None)
        assert self.process.poll() is None, (self.folder / "log").read_text()


class Case(unittest.TestCase):
    def start(self, script, *, under=(), env=None, **options):
        """Starts a script, which reads and writes lines on pipes."""
        process = subprocess.Popen(
            [*map(str, under), sys.executable, "-u", "-c",
             "import allot, os, sys\n" + textwrap.dedent(script)],
            env=os.environ | (env or {}), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
            **options)
        self.addCleanup(self.close, process)
        return process

    @staticmethod
    def close(process):
        process.terminate()
        with process:
            process.wait(PATIENCE)

    def finish(self, process, code=0):
        """Returns the lines that the script has yet to print."""
        output, _ = process.communicate(timeout=PATIENCE)
        self.assertEqual(process.returncode, code, output)
        return output.splitlines()

    def run_script(self, script, **options):
        return self.finish(self.start(script, **options))
