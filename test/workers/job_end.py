#!/usr/bin/python3 -B
"""Slurm's warning and its KillWait reach every task, as they would under srun."""

import contextlib
import sys
import unittest

from worker_case import install, main, private_slurm, support, until

from inside import NODES, lines_of

# Longer than any period that allot has of its own, and shorter than KillWait.
SAVING_SECONDS = 12
TASK = f"""
import signal, socket, time

def note(file):
    with open(file, "a") as notes:
        print(socket.gethostname(), file=notes)

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGTERM])
note("started")
while signal.sigwait([signal.SIGUSR1, signal.SIGTERM]) == signal.SIGUSR1:
    note("warned")
time.sleep({SAVING_SECONDS})
note("saved")
"""
DRIVER = """
import allot, sys
with allot.Executor() as executor:
    for _ in range(6):
        executor.submit_command([sys.executable, "task.py"])
"""
FIRST_JOB = 1
EVERY_TASK = sorted(NODES * 2)


def notes(slurm, name):
    return sorted(lines_of(slurm.home / name))


class JobEnd(unittest.TestCase):
    """Two Slurms, with cgroups and without, so that their tasks save at the same time."""

    @classmethod
    def setUpClass(cls):
        cls.slurms = [cls.start(site) for site in (private_slurm.ONLY_BOUND, {})]
        for slurm in cls.slurms:
            until(lambda: notes(slurm, "started") == EVERY_TASK)
            slurm.run("scancel", "--ctld", "--signal=USR1", FIRST_JOB)
            with contextlib.suppress(AssertionError):  # `check` says who did not hear it
                until(lambda: len(notes(slurm, "warned")) >= len(EVERY_TASK))
            slurm.run("scancel", FIRST_JOB)

    @classmethod
    def start(cls, site):
        slurm = cls.enterClassContext(private_slurm.Slurm({**site, "KillWait": 40}))
        install(slurm)
        (slurm.home / "task.py").write_text(TASK)
        (slurm.home / "driver.py").write_text(DRIVER)
        slurm.run("sbatch", "--nodelist=n[0-1]", "--exclusive", "--time=10", "--wrap",
                  f"exec allot run --grow 1 --grace 1 -- {sys.executable} driver.py")
        return slurm

    def check(self, slurm):
        until(lambda: not slurm.jobs("PENDING,RUNNING,COMPLETING"))
        self.assertEqual({name: notes(slurm, name) for name in ("warned", "saved")},
                         dict(warned=EVERY_TASK, saved=EVERY_TASK), slurm.output(FIRST_JOB))

    def test_each_task_is_warned_once_and_has_time_to_save(self):
        self.check(self.slurms[0])

    def test_the_same_in_cgroups(self):
        self.check(self.slurms[1])


@unittest.skipIf(support.lacks("mpirun"), "needs mpirun")
class GrowingMpirun(unittest.TestCase):
    def test_it_survives_the_warning(self):
        slurm = self.enterContext(private_slurm.Slurm())
        (slurm.home / "rank").write_text("""trap : USR1; hostname >>started
                                            until [ -e go ]; do sleep 0.1; done
                                            hostname >>ended""")
        job = slurm.submit("allot wrap --grow 1 -- mpirun -n 2 --map-by node sh rank",
                           "--nodelist=n[0-1]", "--exclusive")
        until(lambda: notes(slurm, "started") == ["n0", "n1"])
        slurm.run("scancel", "--signal=USR1", job)
        # A step passes through every slurmd, after the signal.
        slurm.run("srun", f"--jobid={job}", "--overlap", "--nodes=2", "sleep", "0.5")
        (slurm.home / "go").touch()
        slurm.wait(job)
        self.assertEqual(notes(slurm, "ended"), ["n0", "n1"])


if __name__ == "__main__":
    main()
