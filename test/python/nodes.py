#!/usr/bin/python3
"""The package in a real Slurm: on every node of a job, and on nodes that the job grows by."""

import shutil
import sys
import textwrap
import unittest

from fixtures import SOURCE, Run, assert_no_core_shared, lacks_module, main

sys.path.append(str(SOURCE / "test/slurm"))
import private_slurm  # noqa: E402

PRELUDE = """
import allot, os, pathlib, socket, subprocess, time

def meet(count):
    '''Returns once so many tasks run at once, and says where this one did.'''
    start = time.time()
    pathlib.Path("present", os.environ["ALLOT_ID"]).touch()
    while len(os.listdir("present")) < count:
        time.sleep(0.02)
    cpus = ",".join(map(str, os.sched_getaffinity(0)))
    return f"{socket.gethostname()} cpus={cpus} from={start} to={time.time()}"

os.mkdir("present")
"""


class Nodes(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.slurm = cls.enterClassContext(private_slurm.Slurm())
        # The job's user may not be able to read the source.
        shutil.copytree(SOURCE / "python/allot", cls.slurm.home / "allot")

    def run_job(self, script, start, *options):
        self.addCleanup(self.slurm.reset)
        shutil.rmtree(self.slurm.home / "present", ignore_errors=True)
        (self.slurm.home / "job.py").write_text(textwrap.dedent(script))
        print(self.slurm.batch(f"{start} {sys.executable} job.py >printed", *options))
        return (self.slurm.home / "printed").read_text().splitlines()

    def test_tasks_run_on_every_core_of_the_job(self):
        lines = self.run_job(PRELUDE + textwrap.dedent("""
            with allot.Executor() as executor:
                print(*executor.map(meet, [4] * 6), sep="\\n")"""),
                             "allot run --", "-N2", "--exclusive")
        runs = [Run(line) for line in lines]
        self.assertEqual(len(runs), 6)
        self.assertEqual(len({(run.host, *run.cpus) for run in runs}), 4)
        assert_no_core_shared(runs)

    def test_data_and_failures_cross_nodes(self):
        script = """
            import allot, ctypes, os, socket

            def tag(data):
                return socket.gethostname(), data + os.environb[b"ALLOT_RANK"]

            def sum_over_ranks():
                from mpi4py import MPI
                return MPI.COMM_WORLD.allreduce(MPI.COMM_WORLD.rank)

            def look_back():
                with allot.allocate(cores=1, hosts="n0") as allocation:
                    return allocation.nodes

            data = os.urandom(1_000_000)
            with allot.Executor() as executor:
                results = executor.using(nodes=2, ranks=4).submit(tag, data).result()
                print(results == [(f"n{rank // 2}", data + b"%d" % rank) for rank in range(4)])
                mpi = executor.using(nodes=2, ranks=3, launcher="srun --mpi=pmix")
                print(mpi.submit(sum_over_ranks).result())

                far = executor.using(hosts="n1")
                print(far.submit(look_back).result())
                print(far.submit_command(["cat"], input=data, capture_output=True).result().stdout
                      == data)
                failures = [far.submit(ctypes.string_at, 0), far.submit(int, "x"),
                            far.using(time=1).submit_command(["sleep", "600"])]
                print(*(type(future.exception()).__name__ for future in failures))"""
        lines = self.run_job(script, "allot run --", "-w", "n[0-1]", "--exclusive")
        self.assertEqual(lines, ["True", "[3, 3, 3]", "('n0',)", "True",
                                 "TaskFailed ValueError TaskStopped"])

    def test_a_rank_allocates_and_runs_tasks(self):
        script = """
            from mpi4py import MPI
            import allot, socket

            with allot.allocate(cores=1, hosts="n1") as allocation:
                print(MPI.COMM_WORLD.size, allocation.nodes)
            with allot.Executor(hosts="n1") as executor:
                print(executor.submit(socket.gethostname).result())"""
        for launcher in "mpirun -n 1", "srun --mpi=pmix -N1 -n1":
            with self.subTest(launcher):
                lines = self.run_job(script, f"allot wrap -- {launcher}", "-w", "n[0-1]", "-n4")
                self.assertEqual(lines, ["1 ('n1',)", "n1"])

    def test_waiting_tasks_make_the_job_grow(self):
        lines = self.run_job(PRELUDE + textwrap.dedent("""
            with allot.Executor() as executor:
                print(*executor.map(meet, [6] * 6), sep="\\n")"""),
                             "allot run --grow 2 --", "-N1", "--exclusive")
        runs = [Run(line) for line in lines]
        self.assertEqual(len({run.host for run in runs}), 3)
        assert_no_core_shared(runs)
        private_slurm.support.until(lambda: not self.slurm.jobs())


if __name__ == "__main__":
    main(private_slurm.lacking(), private_slurm.support.lacks_mpi(), lacks_module("mpi4py"))
