#!/usr/bin/python3 -B
"""Signals and grace reach a task on every node, however Slurm tracks processes."""

import signal
import subprocess

from worker_case import WorkerCase, main, private_slurm

import allot
from inside import NODES, finish, lines_of, outcome, start_exec, wait_for

PASSED_ON = "INT", "TERM", "HUP", "QUIT", "USR1", "USR2"


class Signals(WorkerCase):
    def test_exec_passes_signals_on(self):
        def hear(node, name):
            process = start_exec(f"-w {node} -n 1",
                                 f"trap 'echo {name}; exit 7' {name}; echo; sleep 600 & wait")
            process.stdout.readline()
            process.send_signal(signal.Signals[f"SIG{name}"])
            return finish(process)[:2]

        def driver():
            return {node: [hear(node, name) for name in PASSED_ON] for node in NODES}
        self.assert_all(self.call(driver), [(7, f"{name}\n".encode()) for name in PASSED_ON])

    def test_a_time_limit_leaves_time_to_save_and_is_no_success(self):
        script = "trap 'sleep 1.5; echo saved >>$(hostname); exit 0' TERM; sleep 600 & wait"

        def driver():
            with allot.Executor(cores=1, time=2) as executor:
                tasks = {node: (start_exec(f"-w {node} -n 1 -t 2s", script),
                                executor.using(hosts=node).submit_command(["sh", "-c", script]))
                         for node in NODES}
            return {node: (finish(process)[0], outcome(future), lines_of(node))
                    for node, (process, future) in tasks.items()}
        self.assert_all(self.call(driver), (124, "TaskStopped", ["saved", "saved"]))

    def test_a_core_comes_free_only_when_all_of_a_killed_execs_processes_have_gone(self):
        script = """exec 9>$(hostname); flock 9
                    setsid sh -c 'touch up-$(hostname); sleep 600' & wait"""

        def driver():
            process = start_exec("-N 3", script, stdout=subprocess.DEVNULL)
            wait_for(*(f"up-{node}" for node in NODES))
            process.kill()
            return finish(start_exec("-N 3", "flock --nonblock $(hostname) echo free"))[:2]
        self.assertEqual(self.call(driver), (0, b"free\n" * 3))


class SignalsWithoutCgroups(Signals):
    site = dict(settings=private_slurm.ONLY_BOUND)


if __name__ == "__main__":
    main()
