#!/usr/bin/python3
"""`allot replay` on small logs whose schedules can be worked out on paper."""

import bz2
import gzip
import heapq
import json
import os
import random
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

ALLOT = Path(os.environ.get("ALLOT_BUILDDIR", ".")).resolve() / "allot"

# Job 2 is promised all four nodes at 1100. Job 3 would delay that, and job 4 would not.
BACKFILL = [(1000, 100, 3, 100), (1010, 100, 4, 200), (1020, 50, 1, 150), (1030, 50, 1, 60)]


def log_of(jobs):
    """Each job is its time of submission, run time, cores and limit."""
    return "".join(f"{number} {submit} -1 {run} {cores} -1 -1 {cores} {limit}\n"
                   for number, (submit, run, cores, limit) in enumerate(jobs, 1))


def easy_backfill(jobs, cores):
    """The starts under EASY. Of jobs that end together, a waiter counts on the largest first."""
    end, arrival = 0, 1
    starts, running, waiting = {}, [], []
    events = [(job[0], arrival, number) for number, job in enumerate(jobs)]
    while events:
        now, kind, number = heapq.heappop(events)
        (running.remove if kind == end else waiting.append)(number)
        free = cores - sum(jobs[one][2] for one in running)
        for number in list(waiting):
            _, run, size, limit = jobs[number]
            if size <= free and (number == waiting[0] or delays_nobody(
                    jobs[waiting[0]][2], free, now + limit, size,
                    [(starts[one] + jobs[one][3], jobs[one][2]) for one in running])):
                waiting.remove(number)
                running.append(number)
                starts[number] = now
                free -= size
                heapq.heappush(events, (now + run, end, number))
    return [starts[number] for number in range(len(jobs))]


def delays_nobody(needed, free, end, size, running):
    """Whether a job ends before the first waiter's start, or takes only cores to spare then."""
    for start, freed in sorted(running, key=lambda one: (one[0], -one[1])):
        free += freed
        if free >= needed:
            return end <= start or size <= free - needed


class Replay(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "cluster").write_text("version: 1\nnodes: {hosts: 'n[1-4]', cores: 1}\n")

    def run_allot(self, log, *options):
        (self.folder / "log").write_bytes(log if isinstance(log, bytes) else log.encode())
        return subprocess.run([ALLOT, "replay", "--cluster", "cluster", "--json", "--starts",
                               "starts", *options, "log"],
                              cwd=self.folder, capture_output=True, text=True, check=False)

    def replay(self, log, *options):
        """The summary, and the starts in the order of the log."""
        result = self.run_allot(log, *options)
        self.assertEqual(result.returncode, 0, result.stderr)
        lines = (self.folder / "starts").read_text().split()
        return json.loads(result.stdout), [float(line.split(",")[1]) for line in lines]

    def test_only_a_job_that_delays_nobody_is_backfilled(self):
        summary, starts = self.replay(log_of(BACKFILL))
        self.assertEqual(starts, [1000, 1100, 1200, 1030])
        self.assertEqual((summary["mean_wait"], summary["max_wait"]), (67.5, 180))
        self.assertEqual(summary["makespan"], 250)
        self.assertAlmostEqual(summary["utilization"], 0.8)
        self.assertAlmostEqual(summary["mean_bounded_slowdown"], (1 + 1.9 + 4.6 + 1) / 4)

    def test_fifo_starts_every_job_when_easy_backfill_does(self):
        (self.folder / "cluster").write_text("version: 1\nnodes: {hosts: 'n[1-8]', cores: 4}\n")
        for seed in range(20):
            dice = random.Random(seed)
            # Round limits make many jobs end together. None runs that long, so none expires.
            submits = sorted(dice.choices(range(0, 10**6, 100), k=200))
            limits = dice.choices([1000, 10_000, 30_000, 100_000], k=len(submits))
            jobs = [(submit, dice.randrange(1, limit), dice.choice([1, 2, 3, 5, 8, 20, 32]), limit)
                    for submit, limit in zip(submits, limits)]
            with self.subTest(seed):
                self.assertEqual(self.replay(log_of(jobs))[1], easy_backfill(jobs, 32))

    def test_short_serves_the_shortest_limit_first(self):
        log = log_of([(0, 100, 4, 100), (1, 100, 4, 900), (2, 100, 4, 300)])
        self.assertEqual(self.replay(log, "--order", "fifo")[1], [0, 100, 200])
        self.assertEqual(self.replay(log, "--order", "short")[1], [0, 200, 100])

    def test_an_elastic_job_starts_on_half_and_grows(self):
        # On two nodes it does half of its work in 100 s, and on four the rest in 50 s.
        log = log_of([(0, 100, 1, 100), (0, 100, 1, 100), (0, 100, 4, 100)])
        summary, starts = self.replay(log, "--elastic", "1")
        self.assertEqual((starts, summary["elastic"], summary["makespan"]), ([0, 0, 0], 1, 150))

    def test_a_job_ends_at_its_limit(self):
        self.assertEqual(self.replay(log_of([(0, 500, 4, 100), (0, 10, 4, 10)]))[1], [0, 100])

    def test_jobs_that_cannot_run_are_counted(self):
        summary, _ = self.replay(log_of([(0, 10, 1, 10), (0, -1, 1, 10), (0, 10, -1, 10),
                                         (0, 10, 1, -1), (0, 10, 5, 10)]))
        self.assertEqual((summary["jobs"], summary["skipped"]), (1, 4))

    def test_a_log_with_no_limits_is_run_with_exact_ones(self):
        log = log_of([(submit, run, cores, -1) for submit, run, cores, _ in BACKFILL])
        self.assertEqual(self.replay(log)[1], [1000, 1100, 1020, 1200])
        self.assertIn("the log has no time limits", self.run_allot(log).stderr)
        self.assertEqual(self.run_allot(log_of(BACKFILL)).stderr, "")

    def test_the_plot_follows_the_schedule(self):
        self.replay(log_of([(0, 100, 2, 100), (300, 50, 4, 50), (300, 50, 4, 50)]), "--svg", "plot")
        use = re.search(r'<path fill="[^"]*" d="([^"]*)"', (self.folder / "plot").read_text())[1]
        percent = [round((190 - float(y)) / 1.6) for y in re.findall(r"V([-\d.]+)h", use)]
        self.assertEqual(percent, [50] * 100 + [0] * 200 + [100] * 100)

    def test_the_way_a_log_was_saved_does_not_matter(self):
        clean = log_of(BACKFILL)
        for log in ("\ufeff" + clean, clean.replace("\n", "\r\n"), clean.replace(" ", " \t"),
                    "; Version: 2\n\n  " + clean.replace("\n", " ; note\n \n"), clean.rstrip(),
                    "".join(reversed(clean.splitlines(keepends=True))),
                    clean.replace("\n", " -1" * 12 + " batch\n"), gzip.compress(clean.encode()),
                    gzip.compress(b";" * 10**5 + b"\n") + gzip.compress(clean.encode())):
            with self.subTest(log):
                self.assertEqual(self.replay(log), self.replay(clean))

    def test_a_bad_log_is_refused_with_its_cause(self):
        good = log_of(BACKFILL[:1])
        for log, cause in (("; nothing\n", "it has no jobs"),
                           (good + "2 0 -1 10 1\n", "line 2: it has 5 fields"),
                           (good.replace(" ", ","), "line 1: field 1 is"),
                           (good.replace("1000", "nan"), "line 1: field 2 is"),
                           (good.replace("1000", "1e300"), "line 1: field 2 is"),
                           (good.replace("1000", "-5"), "is negative"),
                           (gzip.compress(good.encode())[:-5], "damaged or cut short"),
                           (bz2.compress(good.encode()), "give <(bzcat log) instead")):
            with self.subTest(log):
                result = self.run_allot(log)
                self.assertEqual(result.returncode, 2)
                self.assertIn(cause, result.stderr)
                self.assertFalse((self.folder / "starts").exists())


if __name__ == "__main__":
    unittest.main()
