#!/usr/bin/python3 -B
"""Large arguments and results arrive whole, in no more than twice their size of memory.

ALLOT_PAYLOAD_MB is their size.
"""

import os
import random
import zlib
from pathlib import Path

from worker_case import WorkerCase, main

import allot
from inside import NODES, status_of

SIZE = int(os.environ.get("ALLOT_PAYLOAD_MB", 64)) * 1_000_000
# For buffers and for Python itself, whatever the size.
ALLOWANCE = 24_000_000


def payload():
    """A block of prime length, repeated: a piece that is lost or moved changes the checksum."""
    block = random.Random(1).randbytes(999_983)
    return block * (SIZE // len(block))


def checksum(data):
    return len(data), zlib.crc32(data)


def send_argument(executor):
    return executor.submit(checksum, payload()).result()


def fetch_result(executor):
    return checksum(executor.submit(payload).result())


def with_descendants(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(member for file in lists for child in file.read_text().split()
                   for member in with_descendants(child))]


def transfer(function, node):
    """The checksum, and how much the driver, its children and the server have grown at most."""
    with allot.Executor(cores=1, hosts=node) as executor:
        executor.submit(int).result()
        pids = [*with_descendants(os.getpid()), os.environ["PID"]]
        for pid in pids:
            Path(f"/proc/{pid}/clear_refs").write_text("5")  # resets the peak
        before = sum(int(status_of(pid, "VmHWM")) for pid in pids)
        found = function(executor)
        return found, (sum(int(status_of(pid, "VmHWM")) for pid in pids) - before) * 1024


def share_argument(node):
    """How much the node has received for eight tasks with the same argument."""
    def received():
        return int(Path("/proc/net/dev").read_text().split("eth0:")[1].split()[0])

    with allot.Executor(cores=1, hosts=node) as executor:
        before, data = executor.submit(received).result(), payload()
        futures = [executor.submit(lambda _, data: checksum(data), "x" * n, data) for n in range(8)]
        return {future.result() for future in futures}, executor.submit(received).result() - before


class Payloads(WorkerCase):
    # The nodes' cgroups only count here: Slurm limits nothing.
    site = dict(settings={"TaskPlugin": "task/affinity"})

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.expected = checksum(payload())

    def check(self, function):
        for node in NODES:
            before = self.slurm.cgroups.reset_peak_memory(node)
            found, growth = self.call(transfer, function, node)
            self.assertEqual(found, self.expected, node)
            self.assert_at_most_twice(f"the driver and the server, for {node}", growth)
            self.assert_at_most_twice(f"all of {node}",
                                      self.slurm.cgroups.peak_memory(node) - before)

    def assert_at_most_twice(self, what, growth):
        print(f"{what}: {growth / SIZE:.2f} times {SIZE:,} bytes")
        with self.subTest(what):
            self.assertGreater(growth, SIZE / 2, "the measure has missed the data")
            self.assertLessEqual(growth, 2 * SIZE + ALLOWANCE)

    def test_an_argument(self):
        self.check(send_argument)

    def test_an_argument_that_tasks_share_crosses_to_a_node_once(self):
        found, received = self.call(share_argument, NODES[-1])
        self.assertEqual(found, {self.expected})
        self.assertTrue(0.9 * SIZE < received < 1.5 * SIZE, received)

    def test_a_result(self):
        self.check(fetch_result)


if __name__ == "__main__":
    main()
