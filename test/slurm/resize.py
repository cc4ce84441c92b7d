#!/usr/bin/python3
"""A program that saves its state follows a range of nodes through Slurm, with the same result."""

import re

import private_slurm
from private_slurm import support
from slurm_case import SlurmCase, until

RANGE = "allot run --grow 3 --linger 0 -- allot exec -N 1-4 --slot c=1 --resize"
ONE_NODE = "--nodelist=n0", "--exclusive"

MELT = """
if "$(is_file(melt.state))" then "read_restart melt.state" else &
   "lattice fcc 0.8442" "region box block 0 5 0 5 0 5" "create_box 1 box" "create_atoms 1 box" &
   "mass 1 1.0" "velocity all create 1.0 87287 loop geom" "pair_style lj/cut 2.5" &
   "pair_coeff 1 1 1.0 1.0"
neigh_modify every 1 delay 0 check yes
fix move all nve
label more
if "$(is_file(stop))" then "write_restart melt.state" quit
run 2 post no
shell ./pace
if "$(step) < 200" then "jump SELF more"
print "energy $(etotal:%.9f)" file energy
"""


class Resize(SlurmCase):
    def setUp(self):
        super().setUp()
        for name in "rod.state", "enough":
            (self.slurm.home / name).unlink(missing_ok=True)

    def runs(self, job):
        """The ranks of each start, and the step that it went on from."""
        found = re.findall(r"(\d+) ranks from step (\d+)", self.slurm.output(job))
        return [(int(ranks), int(step)) for ranks, step in found]

    def wait_for_ranks(self, job, count):
        try:
            until(lambda: [ranks for ranks, _ in self.runs(job)[-1:]] == [count])
        except AssertionError:
            self.fail(f"it does not run on {count}:\n{self.slurm.output(job)}")

    def finish(self, job, other):
        (self.slurm.home / "enough").touch()
        result = re.search(r"after (\d+) steps.*\n", self.slurm.wait(job))
        self.assertIn(result[0], self.slurm.run("./rod", result[1]))
        until(lambda: list(self.slurm.jobs()) == [other])

    def further_jobs(self, job, *others):
        return [one for one, nodes in self.slurm.jobs().items()
                if nodes and one not in (job, *others)]

    def grows_and_outlives_a_loss(self, compiler):
        self.build("test/slurm/rod.c", compiler)
        first, second = self.occupy("n1"), self.occupy("n[2-3]")
        job = self.slurm.submit(f"{RANGE} -- ./rod", *ONE_NODE)
        self.wait_for_ranks(job, 1)
        self.slurm.run("scancel", first)
        self.wait_for_ranks(job, 2)
        [earlier] = self.further_jobs(job, first, second)
        self.slurm.run("scancel", second)
        self.wait_for_ranks(job, 4)

        third = self.slurm.submit("sleep 600", "--nodelist=n1", "--exclusive")
        self.slurm.run("scancel", "--signal=KILL", earlier)
        self.wait_for_ranks(job, 3)
        self.assertGreater(self.runs(job)[-1][1], 0)
        self.finish(job, third)

    def test_under_open_mpi(self):
        self.grows_and_outlives_a_loss("mpicc")

    def test_under_hydra(self):
        self.grows_and_outlives_a_loss("mpicc.mpich")

    def test_srun_gets_one_job_of_the_whole_new_size(self):
        self.build("test/slurm/rod.c", "mpicc.mpich")
        first, second = self.occupy("n[1-2]"), self.occupy("n3")
        job = self.slurm.submit(f"{RANGE} --launcher 'srun --mpi=pmi2' -- ./rod", *ONE_NODE)
        self.wait_for_ranks(job, 1)
        self.slurm.run("scancel", first)
        self.wait_for_ranks(job, 2)
        [further] = self.further_jobs(job, first, second)
        self.assertEqual(self.slurm.jobs()[further], "n[1-2]")
        self.finish(job, second)

    def test_it_makes_room_for_other_work_and_takes_the_node_again(self):
        self.build("test/slurm/rod.c")
        job = self.job()
        program = job.start("allot", "exec", "-N1-2", "--slot", "c=1", "--resize", "--", "./rod")
        self.addCleanup(program.communicate)
        self.addCleanup((self.slurm.home / "enough").touch)
        starts = (line.split()[0] for line in program.stdout if "ranks from" in line)
        self.assertEqual(next(starts), "2")
        job.run("allot", "alloc", "-N1")
        self.assertEqual(next(starts), "1")
        job.run("allot", "release", "2")
        self.assertEqual(next(starts), "2")

    def test_it_takes_no_node_whose_gain_its_time_cannot_repay(self):
        self.build("test/slurm/rod.c")
        job = self.job()
        job.run("allot", "alloc", "-N1")
        program = job.start("allot", "exec", "-N1-2", "--slot", "c=1", "--time=19s", "--resize",
                            "--", "./rod")
        self.assertIn("1 ranks", program.stdout.readline())
        job.run("allot", "release", "1")
        job.run("sleep", "3")
        (self.slurm.home / "enough").touch()
        self.assertNotIn("restarting", program.communicate()[0])

    def test_a_program_that_does_not_catch_the_signal_is_not_started_again(self):
        other = self.occupy("n[1-3]")
        job = self.slurm.submit(f"{RANGE} -- sh -c 'echo started; exec sleep 600'", *ONE_NODE)
        until(lambda: "started" in self.slurm.output(job))
        self.slurm.run("scancel", other)
        self.assertEqual(self.slurm.wait(job, code=138).count("started"), 1)

    def test_lammps_ends_with_the_energy_of_a_fixed_run(self):
        home = self.slurm.home
        (home / "melt.in").write_text(MELT)
        (home / "pace").write_text("#!/bin/sh\ntouch started; [ -e enough ] || sleep 0.5\n")
        (home / "pace").chmod(0o755)
        lammps = "lmp -in melt.in -screen none -log none"
        other = self.occupy("n[1-3]")
        job = self.slurm.submit(f"{RANGE.replace('1-4', '1-2')} --stop-file stop -- {lammps}",
                                *ONE_NODE)
        until((home / "started").exists)
        self.slurm.run("scancel", other)
        until(lambda: "restarting on 2 nodes" in self.slurm.output(job))
        (home / "enough").touch()
        self.slurm.wait(job)
        resized = float((home / "energy").read_text().split()[1])

        (home / "melt.state").unlink()
        self.slurm.batch(f"allot run -- allot exec -- {lammps}", *ONE_NODE)
        self.assertAlmostEqual(resized, float((home / "energy").read_text().split()[1]), places=8)


if __name__ == "__main__":
    support.main(private_slurm.lacking(), support.lacks_mpi(), support.lacks("mpicc.mpich", "lmp"))
