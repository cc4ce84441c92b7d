"""Runs the programs under test, and reads what they cost from the kernel."""

import array
import ctypes
import fcntl
import os
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path
from typing import Any, Sequence, TypeVar

Arguments = Sequence[str | Path]
Self = TypeVar("Self")

START_SECONDS = 120
STOP_SECONDS = 10


class Program:
    """A child process, which ends with the `with` block."""

    def __init__(self, arguments: Arguments, **options: Any):
        self.name = Path(arguments[0]).name
        self.errors = tempfile.TemporaryFile()
        self.process = subprocess.Popen(arguments, stdin=subprocess.PIPE, stderr=self.errors,
                                        **options)
        assert self.process.stdin
        self.input = self.process.stdin
        self.clock = ctypes.c_int()
        ctypes.CDLL(None).clock_getcpuclockid(self.process.pid, ctypes.byref(self.clock))

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.terminate()
        try:
            self.process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            print(f"warning: {self.name} did not stop when asked to", file=sys.stderr)
            self.process.kill()
            self.process.wait()

    def send(self, lines: Sequence[str]) -> None:
        self.input.write(("\n".join(lines) + "\n").encode())
        self.input.flush()

    def check_alive(self) -> None:
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.name} ended with {self.process.returncode}: {self.log()}")

    def log(self) -> str:
        """The end of what it has written to standard error."""
        descriptor, most = self.errors.fileno(), 2000
        start = max(os.fstat(descriptor).st_size - most, 0)
        return os.pread(descriptor, most, start).decode(errors="replace")

    def cpu_seconds(self) -> float:
        """User and system time, of all threads."""
        return time.clock_gettime(self.clock.value)

    def status(self, key: str) -> str:
        text = Path(f"/proc/{self.process.pid}/status").read_text()
        return text.partition(f"\n{key}:")[2].split()[0]

    def peak_bytes(self) -> int:
        return int(self.status("VmHWM")) * 1024


class Matcher(Program):
    """`allot match` or `resource-query`. Once made, it has loaded its cluster."""

    def __init__(self, arguments: Arguments, folder: Path, grant_mark: bytes):
        self.output = tempfile.TemporaryFile("a+b", buffering=0)
        self.grant_mark = grant_mark
        self.last_id = 0
        super().__init__(arguments, stdout=self.output, cwd=folder)
        self.run([""])

    def run(self, script: Sequence[str]) -> tuple[float, int]:
        """Returns the CPU seconds that the script took, and the number of grants."""
        self.output.truncate(0)
        before = self.cpu_seconds()
        self.send(script)
        while not self.waits_for_input():
            time.sleep(0.002)
        seconds = self.cpu_seconds() - before
        self.last_id += sum(line.startswith("match allocate") for line in script)
        self.output.seek(0)
        return seconds, self.output.read().count(self.grant_mark)

    def waits_for_input(self) -> bool:
        """Its output goes to files, so only an empty pipe can put it to sleep."""
        self.check_alive()
        unread = array.array("i", [0])
        fcntl.ioctl(self.input, termios.FIONREAD, unread)
        return unread[0] == 0 and self.status("State") == "S"


def allot_match(build: Path, cluster: Path) -> Matcher:
    return Matcher([build / "allot", "match", "--cluster", cluster, "--format", "rv1"],
                   cluster.parent, b'"status":"granted"')


def resource_query(program: Path, cluster: Path) -> Matcher:
    return Matcher([program, "-L", cluster, "-f", "jgf", "-P", "first", "-F", "rv1_nosched", "-p",
                    "ALL:core,ALL:node,ALL:gpu,ALL:ssd", "-d"],
                   cluster.parent, b"RESOURCES=ALLOCATED")


class Client(Program):
    """A PMIx tool that takes commands."""

    def __init__(self, build: Path, uri: str):
        super().__init__([build / "test/bench/client", uri], stdout=subprocess.PIPE)

    def run(self, command: str, times: int, nodes: int = 0, cpus: int = 0,
            seconds: int = 0) -> float:
        """Returns the elapsed seconds for each time."""
        assert self.process.stdout
        self.send([f"{command} {times} {nodes} {cpus} {seconds}"])
        answer = self.process.stdout.readline()
        if not answer:
            self.process.wait()
            self.check_alive()
        return float(answer) / max(times, 1)


class Server(Program):
    """A PMIx server that takes --uri-file, and two clients that are connected to it."""

    def __init__(self, build: Path, arguments: Arguments):
        self.folder = tempfile.TemporaryDirectory()
        uri_file = Path(self.folder.name) / "uri"
        # With a runtime folder of its own, it does not take the place of the user's allotd.
        private = os.environ | {"ALLOT_RUNTIME_DIR": self.folder.name, "TMPDIR": self.folder.name}
        super().__init__([*arguments, "--uri-file", uri_file], env=private)
        deadline = time.monotonic() + START_SECONDS
        while not uri_file.exists():
            self.check_alive()
            if time.monotonic() > deadline:
                self.process.kill()
                raise RuntimeError(f"{self.name} did not start")
            time.sleep(0.01)
        self.uri = uri_file.read_text().splitlines()[0]
        self.client, self.other_client = Client(build, self.uri), Client(build, self.uri)

    def __exit__(self, *exception: object) -> None:
        self.client.__exit__()
        self.other_client.__exit__()
        super().__exit__()
        self.folder.cleanup()
