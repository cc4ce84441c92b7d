#!/usr/bin/python3
"""A sweep across jobs and faults, and reaching it from the login node.

ALLOT_SWEEP_TASKS is the size of the long one.
"""

import json
import os
import sys
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "slurm"))
import private_slurm  # noqa: E402
from private_slurm import support  # noqa: E402
from slurm_case import SlurmCase, until  # noqa: E402

TASKS = int(os.environ.get("ALLOT_SWEEP_TASKS", 2000))
TWO_NODES = "--nodelist=n[0-1]", "--exclusive"


class Sweeps(SlurmCase):
    def write(self, name, lines):
        (self.slurm.home / name).write_text("".join(f"{line}\n" for line in lines))

    def history(self, *options):
        return json.loads(self.slurm.run("allot", "history", "--json", *options).splitlines()[-1])

    def runs(self):
        return Counter(line for file in self.slurm.home.glob("ran-*")
                       for line in file.read_text().split())

    def done(self):
        return {task["name"].split(":")[1] for task in self.history("--journal", "long.journal")[
            "tasks"] if task["state"] == "succeeded"}

    def test_it_crosses_three_jobs_a_lost_node_and_a_killed_driver(self):
        # So that a task is running on the borrowed node when that is lost.
        wait = "case $(hostname) in n[23]) until [ -e lost ]; do sleep 0.1; done; esac"
        self.write("long", (f"sleep 0.01; echo {n} >>ran-$(hostname); {wait}"
                            for n in range(1, TASKS + 1)))
        sweep = "allot sweep --grow 1 long"
        first = self.slurm.submit(f"{sweep} & echo $! >pid; wait", *TWO_NODES)
        until(lambda: len(list(self.slurm.home.glob("ran-*"))) == 3)
        [further] = self.slurm.jobs().keys() - {first}
        self.slurm.run("scancel", "--signal=KILL", further)
        until(lambda: further not in self.slurm.jobs("RUNNING,COMPLETING"))
        (self.slurm.home / "lost").touch()
        until(lambda: len(self.runs()) > TASKS * 0.4)
        self.slurm.kill("KILL", (self.slurm.home / "pid").read_text().strip())
        until(lambda: not self.slurm.jobs())
        runs = self.runs()
        recorded = {number: runs[number] for number in self.done()}

        second = self.slurm.submit("allot sweep long", "--nodelist=n[2-3]", "--exclusive")
        until(lambda: len(self.runs()) > TASKS * 0.7)
        self.slurm.run("scancel", second)
        until(lambda: not self.slurm.jobs("PENDING,RUNNING,COMPLETING"))
        runs = self.runs()
        recorded = {number: runs[number] for number in self.done()} | recorded
        self.assertLess(len(recorded), TASKS)

        self.assertIn(f"{TASKS} of {TASKS} tasks succeeded", self.slurm.batch(sweep, *TWO_NODES))
        runs = self.runs()
        self.assertEqual(runs.keys(), set(map(str, range(1, TASKS + 1))))
        self.assertEqual({number: runs[number] for number in recorded}, recorded)
        self.assertNotIn(0, recorded.values())
        tasks = self.history("--journal", "long.journal")["tasks"]
        states = Counter(task["state"] for task in tasks)
        self.assertEqual(states["succeeded"], TASKS)
        self.assertGreater(states["lost"], 0)
        self.assertEqual(states["failed"], 0)

    def test_a_cancelled_job_records_the_attempts_that_it_cuts_short(self):
        self.write("cut", (f"touch began-{n}; sleep 600" for n in range(4)))
        job = self.slurm.run("sbatch", "--parsable", *TWO_NODES, "--wrap=exec allot sweep cut")
        until(lambda: len(list(self.slurm.home.glob("began-*"))) == 4)
        self.slurm.run("scancel", job.strip())
        until(lambda: not self.slurm.jobs("RUNNING,COMPLETING"))
        states = [task["state"] for task in self.history("--journal", "cut.journal")["tasks"]]
        self.assertEqual(len(states), 4)
        self.assertLessEqual(set(states), {"lost", "stopped"})

    def test_what_cannot_end_in_time_is_left_and_mpi_lines_form_one_job(self):
        self.build("test/slurm/rod.c")
        self.write("mixed", ["-t 1h -- true", "-n 3 -- ./rod 3", "-t 2h -- true"])
        output = self.slurm.batch("allot sweep mixed", *TWO_NODES, code=3)
        self.assertIn("3 ranks", output)
        self.assertIn("1 of 3 tasks succeeded, 2 left for the next run", output)

    def test_its_user_reaches_a_job_from_the_login_node_and_no_other_can(self):
        self.write("slow", ["true", "sleep 600", "-c 2 -- true"])
        job = self.slurm.submit("allot sweep slow", "--nodelist=n1", "--exclusive")

        def allot(command, *words, **options):
            return self.slurm.run("allot", command, "--job", job, *words, **options)

        until(lambda: "slow:3" in allot("why", check=False))
        self.assertIn("slow:2", allot("status"))
        self.assertIn("n1", allot("show"))
        allot("cancel", "3")
        self.assertNotIn("slow:3", allot("status"))
        self.assertEqual(allot("exec", "--", "hostname"), "n1\n")
        self.assertIn("succeeded", allot("history"))
        allot("drain", "n1")
        self.assertIn("DRAINED", allot("status"))
        stranger = self.slurm.run("setpriv", "--reuid=4243", "allot", "status", "--job", job,
                                  root=True, check=False)
        self.assertIn("runs no `allot run`", stranger)
        notice = self.slurm.home / f".local/state/allot/jobs/{job}"
        self.assertEqual(notice.stat().st_mode & 0o77, 0)

    def test_a_batch_script_finds_the_server_of_its_wrap(self):
        output = self.slurm.batch(
            "allot wrap -- mpirun -n 1 --bind-to core sh -c 'touch up; sleep 2' & "
            "until [ -e up ]; do sleep 0.1; done; allot status; wait", *TWO_NODES)
        self.assertIn("allot.launch", output)


if __name__ == "__main__":
    support.main(private_slurm.lacking(), support.lacks_mpi())
