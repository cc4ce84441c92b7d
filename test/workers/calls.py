#!/usr/bin/python3 -B
"""A Python call has a process of its own, forked from a warm one, unless it may reuse one."""

import os
import random
import subprocess
import sys
import threading
from pathlib import Path

from worker_case import WorkerCase, main

import allot
from inside import NODES, finish, outcome, place, start_exec, until


def count_calls():
    """How many calls this process has served, and its id."""
    sys.calls_served = getattr(sys, "calls_served", 0) + 1
    return sys.calls_served, os.getpid()


def on_each_node(check, **options):
    """What a function of an executor gives, with the executor's tasks on each node."""
    with allot.Executor(cores=1, **options) as executor:
        return {node: check(executor.using(hosts=node)) for node in NODES}


class Calls(WorkerCase):
    def each(self, check, **options):
        return self.call(lambda: on_each_node(check, **options))

    def test_calls_are_forked_from_one_python_and_leave_nothing_for_the_next(self):
        def observe():
            # Each start of Python salts the hashes anew, and a fork does not.
            return *count_calls(), hash("salted"), random.random()

        def check(executor):
            calls = [executor.submit(observe).result() for _ in range(8)]
            return [len(set(column)) for column in zip(*calls)]
        for counts, pids, salts, randoms in self.each(check).values():
            self.assertEqual((counts, pids, randoms), (1, 8, 8))
            self.assertLessEqual(salts, 2, "more Pythons were started than there are cores")

    def test_the_warm_process_has_imported_nothing_of_the_users(self):
        (self.folder / "mine.py").write_text("import os\n"
                                             "importer = os.getpid(), os.sched_getaffinity(0)\n"
                                             "def is_own():\n"
                                             "    return importer == (os.getpid(), "
                                             "os.sched_getaffinity(0))\n")

        def check(executor):
            import mine
            return ([executor.submit(mine.is_own).result() for _ in range(3)],
                    executor.submit(lambda: "mine" in sys.modules).result())
        self.assert_all(self.each(check), ([True] * 3, False))

    def test_what_a_function_wrote_is_on_disk_even_if_it_raised(self):
        def write_and_raise(name):
            file = open(name, "w")
            file.write("partial")
            raise ValueError

        def check(executor):
            name = executor.submit(place).result()[0]
            return outcome(executor.submit(write_and_raise, name)), Path(name).read_text()
        self.assert_all(self.each(check), ("ValueError", "partial"))

    def test_a_call_whose_process_exits_with_0_has_not_succeeded(self):
        def check(executor):
            return outcome(executor.submit(os._exit, 0)), outcome(executor.submit(int, "7"))
        for reuse in False, True:
            self.assert_all(self.each(check, reuse=reuse), ("TaskFailed", 7))

    def test_reuse_keeps_a_process_on_its_core_through_exceptions(self):
        def check(executor):
            places, counts = {}, []
            for _ in range(20):
                assert outcome(executor.submit(int, "x")) == "ValueError"
                count, pid, where = executor.submit(lambda: (*count_calls(), place())).result()
                assert places.setdefault(pid, where) == where
                counts.append(count)
            return max(counts), set(places.values())
        for node, (most_calls, places) in self.each(check, reuse=True).items():
            self.assertGreaterEqual(most_calls, 10)
            self.assertEqual({host for host, _ in places}, {node})

    def test_an_idle_kept_process_holds_its_grant_and_ends_before_a_waiter_starts(self):
        def driver():
            with allot.Executor(cores=1, reuse=True) as executor:
                pids = [executor.using(hosts=node).submit(os.getpid).result() for node in NODES]
                held = subprocess.check_output(["allot", "status", "--json"], text=True)
                alive = " || ".join(f"[ -e /proc/{pid} ]" for pid in pids)
                waiter = finish(start_exec("-N 3", f"! {{ {alive}; }}"))[0]
                return ([f'"{node}"' in held for node in NODES], waiter,
                        executor.submit(int, "7").result())
        self.assertEqual(self.call(driver), ([True] * 3, 0, 7))

    def test_busy_kept_processes_yield_to_an_older_waiter_and_lose_no_call(self):
        def driver():
            room, futures = threading.Semaphore(30), []
            with allot.Executor(cores=1, reuse=True) as executor:
                def feed():
                    room.acquire()
                    futures.append(executor.submit(int, str(len(futures))))
                    futures[-1].add_done_callback(lambda _: room.release())
                while len(futures) < 200:
                    feed()
                waiter = start_exec("-N 3", "true")
                until(lambda: [feed() for _ in range(30)] and waiter.poll() is not None)
            return waiter.returncode, list(map(outcome, futures)) == list(range(len(futures)))
        self.assertEqual(self.call(driver), (0, True))

    def test_kept_processes_end_with_their_executor(self):
        def driver():
            pids = on_each_node(lambda executor: executor.submit(os.getpid).result(), reuse=True)
            return {node: os.path.exists(f"/proc/{pid}") for node, pid in pids.items()}
        self.assert_all(self.call(driver), False)
        self.assertEqual(self.job.json("status")["allocations"], [])


if __name__ == "__main__":
    main()
