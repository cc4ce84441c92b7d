#!/usr/bin/python3 -B
"""A task that passes its memory is ended, and its neighbour is not."""

import socket
import sys
import time
from pathlib import Path

from worker_case import WorkerCase, main, private_slurm

import allot
from inside import NODES, finish, outcome, start_exec, wait_for


def keep_within(mib):
    held = b"x" * (mib << 20)
    Path(f"holding-{socket.gethostname()}").touch()
    wait_for("go")
    return len(held) >> 20


def overrun(mib):
    held = b"x" * (mib << 20)
    time.sleep(600)
    return len(held)


class Memory(WorkerCase):
    # Together the two tasks would pass this, and the kernel would kill the larger.
    job_options = "--mem=400"

    def test_the_task_over_its_memory_is_ended_and_the_larger_one_beside_it_lives(self):
        def driver():
            with allot.Executor(cores=1) as executor:
                good = {node: executor.using(hosts=node, memory=280).submit(keep_within, 230)
                        for node in NODES}
                wait_for(*(f"holding-{node}" for node in NODES))
                bad = {node: executor.using(hosts=node, memory=60).submit(overrun, 200)
                       for node in NODES}
                ends = {node: outcome(bad[node]) for node in NODES}
                Path("go").touch()
            return {node: (outcome(good[node]), ends[node]) for node in NODES}
        self.assert_all(self.call(driver), (230, "TaskStopped"))

    def test_a_ranks_processes_count_together_even_if_they_detach(self):
        hold = f"setsid {sys.executable} -c 'import time; x = b\"x\" * 40_000_000; time.sleep(600)'"

        def driver():
            processes = {node: start_exec(f"-w {node} -n 1 --mem 70M", f"({hold} &); {hold}")
                         for node in NODES}
            return {node: finish(process)[0] for node, process in processes.items()}
        self.assert_all(self.call(driver), 137)

    def test_memory_that_a_ranks_processes_share_counts_once(self):
        program = ("import os, time; x = b'x' * 40_000_000; children = [os.fork() or "
                   "time.sleep(1.5) or os._exit(0) for _ in range(3)]; "
                   "[os.wait() for _ in children]")

        def driver():
            with allot.Executor(cores=1, memory=100) as executor:
                futures = {node: executor.using(hosts=node).submit_command(
                    [sys.executable, "-c", program]) for node in NODES}
            return {node: repr(future.exception()) for node, future in futures.items()}
        self.assert_all(self.call(driver), "None")


class MemoryWithoutCgroups(Memory):
    site = dict(settings=private_slurm.ONLY_BOUND)


if __name__ == "__main__":
    main()
