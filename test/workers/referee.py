#!/usr/bin/python3 -B
"""Seeded runs of many tasks in a real Slurm, amid faults. It shares no logic with allot.

ALLOT_REFEREE_TASKS is the least number of tasks, and ALLOT_REFEREE_SEED the first run's seed. A run
also goes on until it has met every kind of fault. The seed fixes the tasks and the order in which
faults come due, but not how the two interleave.
"""

import collections
import contextlib
import os
import shutil
import sys
import tempfile
import time
import unittest

from checker import judge, read_tasks
from disturbance import TIMEOUT, Disturbance
from processes import survivors_in
from worker_case import install, main, private_slurm, support, until

from inside import lines_of

TASKS = int(os.environ.get("ALLOT_REFEREE_TASKS", 500))
SEED = int(os.environ.get("ALLOT_REFEREE_SEED", 1))
# The first job never gets a node back that Slurm took, so a long run is cut into several jobs.
TASKS_OF_A_RUN = 5000
# The seconds between faults. After the first round come calm spells too, in which nothing excuses
# a task that is stopped.
FIRST_PACE, LATER_PACE = 1.5, 4


class Run:
    def __init__(self, slurm, seed, tasks):
        self.slurm, self.home = slurm, slurm.home
        install(slurm, "workload")
        # The job outlives allot, so that Slurm cleans up nothing in its place.
        self.job = slurm.submit(
            f"""allot run -v --grow 3 --linger 2 --grace 1 -- {sys.executable} workload.py \\
                    {seed} {tasks}
                echo $? >ended; exec sleep 3600""",
            "--nodelist=n[0-1]", "--exclusive", "--no-kill", "--time=60",
            env=dict(ALLOT_WORKER_TIMEOUT=str(TIMEOUT)))
        until(lambda: lines_of(self.home / "traces") or self.code())
        assert not self.code(), slurm.output(self.job)
        [driver] = lines_of(self.home / "driver")
        self.disturbance = Disturbance(slurm, self.job, driver, seed)

    def code(self):
        return lines_of(self.home / "ended")

    def has_stalled(self):
        return time.time() - (self.home / "ledger").stat().st_mtime > support.PATIENCE

    def disturb(self, tasks):
        """Returns the losses."""
        while not (self.code() or self.has_stalled() or self.has_had_enough(tasks)):
            time.sleep(LATER_PACE if self.disturbance.has_tried_all() else FIRST_PACE)
            self.disturbance.begin_one()
        losses = self.disturbance.finish()
        (self.home / "enough").touch()
        while not (self.code() or self.has_stalled()):
            time.sleep(0.1)
        return losses

    def has_had_enough(self, tasks):
        return (self.disturbance.has_tried_all()
                and (self.home / "ledger").read_bytes().count(b'"plan"') >= tasks)

    def survivors(self):
        with contextlib.suppress(AssertionError):
            until(lambda: not survivors_in(self.slurm, self.job))
        return survivors_in(self.slurm, self.job)

    def keep_evidence(self):
        folder = tempfile.mkdtemp(prefix="allot-referee-")
        (self.home / "faults").write_text("\n".join(sorted(self.disturbance.log)) + "\n")
        for file in (*self.slurm.etc.glob("*.log"), *self.home.glob("slurm-*.out"),
                     *(self.home / name for name in ("ledger", "traces", "faults"))):
            shutil.copy(file, folder)
        return folder


class Referee(unittest.TestCase):
    def test_every_outcome_is_true(self):
        for seed, first in enumerate(range(0, TASKS, TASKS_OF_A_RUN), SEED):
            with self.subTest(seed=seed), private_slurm.Slurm() as slurm:
                self.check(slurm, seed, min(TASKS - first, TASKS_OF_A_RUN))

    def check(self, slurm, seed, count):
        start = time.monotonic()
        run = Run(slurm, seed, count)
        losses = run.disturb(count)
        tasks = read_tasks(lines_of(slurm.home / "ledger"), lines_of(slurm.home / "traces"))
        faults = judge(tasks, losses, run.survivors())
        states = collections.Counter(report["state"] for task in tasks.values()
                                     for report in task.reports)
        print(f"seed {seed}: {len(tasks)} tasks in {time.monotonic() - start:.0f} s:",
              dict(states), "amid", dict(run.disturbance.counts), flush=True)
        if faults or run.code() != ["0"]:
            examples = [f"{kind}, {len(found)} times, as: {tasks.get(found[0], found)}"
                        for kind, found in faults.items()]
            self.fail("\n".join([f"allot run ended with {run.code() or 'nothing'}", *examples,
                                 f"The logs are in {run.keep_evidence()}"]))
        self.assertTrue(run.disturbance.has_tried_all())
        self.assertGreaterEqual(len(tasks), count)


if __name__ == "__main__":
    main()
