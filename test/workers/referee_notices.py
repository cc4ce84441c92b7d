#!/usr/bin/python3 -B
"""The referee notices each kind of fault. Its real tasks run here without allot, and wrongly."""

import json
import os
import socket
import subprocess
import sys
import time

from checker import CORES, Loss, judge, read_tasks
from processes import survivors_in
from worker_case import SOURCE, main, private_slurm, support, until

from inside import lines_of
from workload import FAILURE, SCRIPT

CORE = ",".join(map(str, min(CORES, key=min)))


class Notices(support.Case):
    def setUp(self):
        super().setUp()
        self.environment.update(ALLOT_RANK="0")
        self.ledger = []

    def command(self, task, ending="succeed", cpus=CORE):
        return "taskset", "-c", cpus, "sh", "-c", SCRIPT, "task", task, 0, ending

    def run_task(self, task, **options):
        """Returns its token."""
        return self.start(*self.command(task, **options),
                          stdout=subprocess.PIPE).communicate()[0].split()

    def begin_long_task(self, task):
        """Returns what kills it."""
        def kill():
            os.killpg(process.pid, 9)
            process.wait()
        process = self.start(*self.command(task, "overstay"), process_group=0)
        until(lambda: any(line.startswith(f"start {task} ")
                          for line in lines_of(self.folder / "traces")))
        return kill

    def report(self, task, *states, ranks=1, ending="succeed", **more):
        self.ledger.append(dict(plan=task, ranks=ranks, ending=ending, code=FAILURE))
        self.ledger += [dict(report=task, state=state, time=time.time(), **more)
                        for state in states]

    def verdict(self, *losses):
        return judge(read_tasks(map(json.dumps, self.ledger), lines_of(self.folder / "traces")),
                     list(losses), [])

    def test_true_reports_pass(self):
        self.report(1, "done", tokens=self.run_task(1))
        self.run_task(2, ending="fail")
        self.report(2, "failed", ending="fail", code=FAILURE)
        self.begin_long_task(3)()
        self.report(3, "stopped", ending="overstay")
        self.assertEqual(self.verdict(), {})

    def test_a_success_that_was_none(self):
        self.report(1, "done", tokens=[])
        self.report(2, "done", ranks=2, tokens=self.run_task(2))
        self.report(3, "done", ending="fail", tokens=self.run_task(3, ending="fail"))
        self.begin_long_task(4)()
        self.report(4, "done", tokens=[])
        self.assertEqual(self.verdict(), {"falsely done": [1, 2, 3, 4]})

    def test_results_that_were_swapped(self):
        first, second = self.run_task(1), self.run_task(2)
        self.report(1, "done", tokens=second)
        self.report(2, "done", tokens=first)
        self.assertEqual(self.verdict(), {"wrong result": [1, 2]})

    def test_a_failure_that_was_not_the_tasks(self):
        self.run_task(1)
        self.report(1, "failed", code=FAILURE)
        self.run_task(2, ending="fail")
        self.report(2, "failed", ending="fail", code=137)
        self.assertEqual(self.verdict(), {"falsely failed": [1, 2]})

    def test_doubles(self):
        self.report(1, "done", tokens=self.run_task(1) + self.run_task(1))
        self.report(2, "done", "done", tokens=self.run_task(2))
        self.run_task(3)
        self.assertEqual(self.verdict(),
                         {"ran twice": [1], "reported twice": [2], "never submitted": [3]})

    def test_tasks_that_were_dropped(self):
        self.report(1)
        self.report(2, "failed", code=1)
        for task in 3, 4, 5:
            self.report(task, "stopped")
        self.assertEqual(self.verdict(), {"dropped": [1, 2, 3, 4, 5]})
        self.assertEqual(self.verdict(Loss("n1", 0, time.time())), {"dropped": [1, 2, 5]})

    def test_a_stop_needs_a_loss_of_that_node_at_that_time(self):
        start = time.time()
        self.begin_long_task(1)()
        self.report(1, "stopped")
        here, end = socket.gethostname(), time.time()
        self.assertEqual(self.verdict(Loss("other", start, end), Loss(here, 0, start - 1),
                                      Loss(here, end + 1, end + 2)), {"stopped for no reason": [1]})
        self.assertEqual(self.verdict(Loss(here, start, end)), {})

    def test_a_core_that_was_shared_with_a_task_that_never_wrote_its_end(self):
        self.addCleanup(self.begin_long_task(1))
        self.report(1, "stopped", ending="overstay")
        self.report(2, "done", tokens=self.run_task(2))
        token = self.run_to_end(
            "taskset", "-c", CORE, sys.executable, "-B", "-c",
            "import workload; print(workload.call(3, 0, 'succeed'))",
            env=dict(PYTHONPATH=f"{SOURCE}/test/workers:{SOURCE}/python"))
        self.report(3, "done", tokens=token.split())
        self.assertEqual(self.verdict(), {"shared a core": [2, 3]})

    def test_a_task_that_was_not_bound(self):
        everywhere = ",".join(map(str, os.sched_getaffinity(0)))
        self.report(1, "done", tokens=self.run_task(1, cpus=everywhere))
        self.assertEqual(self.verdict(), {"not bound to a core": [1]})

    def test_what_outlives_the_job(self):
        slurm = self.enterContext(private_slurm.Slurm())
        job = slurm.submit("touch up; exec sleep 3600", "--nodelist=n0")
        until((slurm.home / "up").exists)
        self.assertEqual(survivors_in(slurm, job), [])
        further = slurm.submit("true", "--hold")
        slurm.start("sleep", "600", host="n2")
        expected = [f"job {further}", "n2: sleep 600"]
        until(lambda: survivors_in(slurm, job) == expected)
        self.assertEqual(judge({}, [], expected), {"outlived the job": expected})


if __name__ == "__main__":
    main()
