"""What the launcher tests share: processes that are always cleaned up, and probes to command."""

import contextlib
import ctypes
import fcntl
import functools
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ALLOT_BUILDDIR", ".")).resolve()
ALLOT = BUILD / "allot"
ALLOTD = BUILD / "allotd"
PROBE = BUILD / "test/launchers/probe"
PATIENCE = int(os.environ.get("ALLOT_PATIENCE", 60))
LAUNCHERS = {"mpirun", "prterun", "prte", "prun", "flux"}

NEW, EXTEND, RELEASE = 1, 2, 3
SUCCESS, NO_PERMISSIONS, UNREACH, BUSY, NOT_FOUND, NOT_SUPPORTED = 0, -23, -25, -28, -46, -47
EXPIRED, WAITING, PREEMPTED = -10101, -10103, -10104
ID, NAME, NODES = "pmix.alloc.id", "pmix.alloc.reqid", "pmix.alloc.nlist"
CPUS, CPU_LIST, STATUS = "pmix.alloc.ncpus", "pmix.alloc.cpulist", "pmix.query.alloc"
AT_ONCE = {"pmix.immediate": "true"}

if os.geteuid() == 0:
    for project in ("OMPI", "PRTE"):
        os.environ[f"{project}_ALLOW_RUN_AS_ROOT"] = "1"
        os.environ[f"{project}_ALLOW_RUN_AS_ROOT_CONFIRM"] = "1"
# Ranks that spin would starve each other on a small machine.
os.environ["OMPI_MCA_mpi_yield_when_idle"] = "1"
# Whatever fabric the machine has, the tests keep off it.
os.environ.update(OMPI_MCA_pml="ob1", OMPI_MCA_btl="self,tcp", OMPI_MCA_btl_tcp_if_include="lo")


def main(*lacking, optional=False):
    """Runs the tests of the main module, unless one of the arguments names what they need."""
    isolate()
    for need in filter(None, lacking):
        print(f"SKIP: needs {need}")
        sys.exit(1 if os.environ.get("ALLOT_NO_SKIP") and not optional else 77)
    # nohup and `&` leave these ignored, which the programs under test would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    unittest.main(verbosity=2)


def lacks(*programs):
    return next((program for program in programs if not shutil.which(program)), None)


def use_ompi5():
    """Puts the Open MPI in ALLOT_OMPI5 first on the PATH."""
    prefix = os.environ.get("ALLOT_OMPI5")
    if not prefix:
        return "ALLOT_OMPI5, the prefix of an Open MPI 5"
    os.environ["PATH"] = f"{prefix}/bin:{os.environ['PATH']}"
    os.environ["OMPI_CC"] = "cc"
    return None


@functools.cache
def isolate():
    """Moves this process into a network of its own, with only a loopback, if it may.

    Launchers listen on every interface that they find. And a task is not pinned to a CPU that a
    task of another server has, such as another test's, unless their networks differ.
    """
    new_user, new_network, set_flags, up = 0x10000000, 0x40000000, 0x8914, 0x1
    uid, gid = os.geteuid(), os.getegid()
    if ctypes.CDLL(None).unshare(new_network | (new_user if uid else 0)) != 0:
        return False
    if uid:
        for name, text in ("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"), (
                "gid_map", f"{gid} {gid} 1"):
            Path("/proc/self", name).write_text(text)
    with socket.socket() as control:
        fcntl.ioctl(control, set_flags, struct.pack("16sH22x", b"lo", up))
    return True


def lacks_isolation():
    return None if isolate() else "the right to make a network namespace"


def lacks_mpi():
    libraries = subprocess.run(["ldd", ALLOT], capture_output=True, text=True).stdout
    if "libasan" in libraries or "libtsan" in libraries:
        return "a build with no sanitizer, whose runtime a stock launcher lacks"
    return (lacks("mpirun", "mpicc", "taskset") or (len(cores()) < 2 and "two cores")
            or lacks_isolation())


def numbers(text):
    """The set that a list such as "0-3,8" means."""
    ranges = (part.split("-") for part in text.split(",") if part)
    return {number for ends in ranges for number in range(int(ends[0]), int(ends[-1]) + 1)}


def cores():
    """The CPUs of each core that this process may use."""
    usable = os.sched_getaffinity(0)
    files = (Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
             for cpu in usable)
    return {frozenset(numbers(file.read_text().strip()) & usable) for file in files}


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] not in "ZX"
    except OSError:
        return False


class Probe:
    """One process of probe.cpp."""

    def __init__(self, connection):
        connection.settimeout(PATIENCE)
        self.connection = connection
        self.lines = connection.makefile("r")
        rank, pid, self.host = self.lines.readline().split()
        self.rank, self.pid = int(rank), int(pid)

    def environment(self):
        entries = Path(f"/proc/{self.pid}/environ").read_text().split("\0")
        return dict(entry.split("=", 1) for entry in entries if entry)

    def spawn(self, *words):
        self.send("spawn", *words)
        return self.answer()[0]

    def send(self, *words):
        self.connection.sendall(("\t".join(map(str, words)) + "\n").encode())

    def answer(self):
        status, *pairs = self.lines.readline().rstrip("\n").split("\t")
        return int(status), dict(pair.split("=", 1) for pair in pairs)

    def ask(self, directive, attributes):
        self.send("allocate", directive, *(f"{key}={value}" for key, value in attributes.items()))

    def allocate(self, directive, attributes):
        self.ask(directive, attributes)
        return self.answer()

    def grant(self, attributes):
        status, answer = self.allocate(NEW, attributes)
        assert status == SUCCESS, f"{attributes} got status {status}"
        return answer

    def query(self, keys, qualifiers=None):
        self.send("query", keys, *(f"{key}={value}" for key, value in (qualifiers or {}).items()))
        return self.answer()

    def json(self, key, qualifiers=None):
        return json.loads(self.query(key, qualifiers)[1][key])

    def close(self):
        self.lines.close()
        self.connection.close()


class Case(unittest.TestCase):
    def setUp(self):
        # Reading a hung launcher's output would otherwise never end.
        signal.signal(signal.SIGALRM, lambda *_: self.fail("the test has hung"))
        signal.alarm(5 * PATIENCE)
        self.addCleanup(signal.alarm, 0)
        self.folder = Path(tempfile.mkdtemp(prefix="allot-"))
        self.addCleanup(shutil.rmtree, self.folder, ignore_errors=True)
        self.environment = dict(os.environ, TMPDIR=str(self.folder),
                                ALLOT_RUNTIME_DIR=str(self.folder / "runtime"),
                                ALLOT_RESTART_TIMEOUT="1s")
        self.prefix = []  # the words before each command, which choose its host
        self.listener = socket.socket(socket.AF_UNIX)
        self.addCleanup(self.listener.close)
        self.listener.bind(str(self.folder / "probes"))
        self.listener.listen(64)
        self.listener.settimeout(PATIENCE)
        self.probe = [PROBE, self.folder / "probes"]

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def start(self, *words, env=None, **options):
        assert isolate() or not LAUNCHERS & set(map(str, words)), "no private network"
        process = subprocess.Popen(self.prefix + list(map(str, words)), cwd=self.folder, text=True,
                                   env={**self.environment, **(env or {})},
                                   **{"stdin": subprocess.DEVNULL, **options})
        self.addCleanup(self.end, process)
        if PROBE in words:
            self.addCleanup(self.let_end, process)
        return process

    @staticmethod
    def let_end(process):
        """mpirun takes seconds to heed a signal, but ends at once with its ranks."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(5)

    @staticmethod
    def end(process):
        process.terminate()
        try:
            process.communicate(timeout=PATIENCE)
        finally:
            process.kill()

    def run_to_end(self, *words, code=0, **options):
        """Returns the output, with standard error if the command is meant to fail."""
        process = self.start(*words, stdout=subprocess.PIPE,
                             stderr=subprocess.STDOUT if code else None, **options)
        output, _ = process.communicate(timeout=PATIENCE)
        self.assertEqual(process.returncode, code, output)
        return output

    def probes(self, count):
        """The next probes to call in, by rank. They finalize and exit once closed."""
        found = [Probe(self.listener.accept()[0]) for _ in range(count)]
        for probe in found:
            self.addCleanup(probe.close)
        return sorted(found, key=lambda probe: probe.rank)

    def tool(self, uri):
        self.start(*self.probe, uri)
        return self.probes(1)[0]

    def allotd(self, *options, **more):
        """Returns the process and its URI, which is also in the file `uri`."""
        file = self.folder / "uri"
        file.unlink(missing_ok=True)
        process = self.start(ALLOTD, "--uri-file", file, *options, **more)
        until(lambda: file.exists() or process.poll() is not None)
        return process, file.read_text().splitlines()[0]

    def dvm(self, *options, wrap=()):
        """Starts PRRTE, with its URI in the file `dvm`. Returns the words that run a job in it."""
        prte = self.start(*wrap, "prte", "--report-uri", self.folder / "dvm", *options,
                          stdout=subprocess.PIPE)
        self.assertEqual(prte.stdout.readline(), "DVM ready\n")
        return ["prun", "--dvm-uri", f"file:{self.folder}/dvm"]

    def example(self, name, folder="examples/mpi"):
        """Builds an MPI example with the mpicc on the PATH."""
        pmix = subprocess.check_output(["pkg-config", "--cflags", "pmix"], text=True).split()
        subprocess.run(["mpicc", f"-I{SOURCE}", f"-I{SOURCE}/include", *pmix,
                        SOURCE / folder / f"{name}.c", "-lpmix", "-o", self.folder / name],
                       check=True)
        return self.folder / name
