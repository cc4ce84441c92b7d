#!/usr/bin/python3 -B
"""Several ranks are one MPI job or an error, and a task's own launcher stays on its grant."""

import importlib.util
import os
import subprocess
import sys

from worker_case import WorkerCase, main, support

import allot
from inside import BORROWED, NODES, OTHER, OWN, by_exec, finish, outcome, start_exec

SOLVER = """#include <mpi.h>
#include <stdio.h>
int solve(void) {
    int size;
    MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("size=%d\\n", size);
    return MPI_Finalize();
}
"""
MAIN = "int solve(void);\nint main(void) { return solve(); }\n"
WHERE = """#!/bin/sh
echo "$(hostname):$(sed -n 's/^Cpus_allowed_list:.//p' /proc/self/status)"
"""
MPI4PY = "from mpi4py import MPI; print(f'size={MPI.COMM_WORLD.size}', flush=True)"


def run_all(*commands):
    """Runs `allot exec` with each list of words. Returns the exit codes, and the sizes printed."""
    processes = [subprocess.Popen(["allot", "exec", *words], stdout=subprocess.PIPE, text=True)
                 for words in commands]
    return [(code, [word for word in out.split() if word.startswith("size=")])
            for code, out, _ in map(finish, processes)]


class Launchers(WorkerCase):
    # Slurm's own PMIx variables are then in every worker's environment.
    site = dict(settings={"MpiDefault": "pmix"})

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        home = cls.slurm.home
        for name, text in ("solver.c", SOLVER), ("main.c", MAIN), ("where", WHERE):
            (home / name).write_text(text)
        (home / "where").chmod(0o755)
        subprocess.run("mpicc solver.c main.c -o direct && "
                       "mpicc -shared -fPIC solver.c -o libsolver.so && "
                       f"cc main.c -L. -lsolver -Wl,-rpath,{home} -o indirect",
                       shell=True, cwd=home, check=True)

    def test_one_rank_runs_on_any_node(self):
        ends = self.call(run_all, *(["-w", node, "-n1", "--", program] for node in NODES
                                    for program in ("../direct", "../indirect")))
        self.assertEqual(ends, [(0, ["size=1"])] * 6)

    def test_linked_ranks_are_one_job_and_need_no_job_step(self):
        def steps():
            return int(self.job.run("srun", "-N1", "-n1", "--overlap", "--mpi=none", "printenv",
                                    "SLURM_STEP_ID"))
        before = steps()
        ends = self.call(run_all, ["-w", BORROWED, "-n2", "--", "../direct"],
                         ["-N3", "--", "../direct"])
        self.assertEqual(ends, [(0, ["size=2"] * 2), (0, ["size=3"] * 3)])
        self.assertEqual(steps(), before + 1)

    def test_ranks_that_reach_mpi_indirectly_are_never_jobs_of_one_rank(self):
        programs = [["../indirect"], ["sh", "-c", "../direct"], ["env", "../direct"],
                    [sys.executable, "-c", MPI4PY]]
        places = [["-w", OWN, "-n2"], ["-w", OTHER, "-n2"], ["-w", BORROWED, "-n2"],
                  ["-w", f"{OTHER},{BORROWED}", "-N2"]]
        commands = [[*place, "--", *program] for place, program in zip(places, programs)]
        for words, (code, sizes) in zip(commands, self.call(run_all, *commands)):
            self.assertEqual(sizes, [] if code else ["size=2"] * 2, words)

    def test_a_named_launcher_makes_one_job_of_them(self):
        ends = self.call(
            run_all, ["-N3", "--launcher", "mpirun", "--", "sh", "-c", "../indirect"],
            ["-w", "n[0-1]", "-N2", "--launcher", "srun --mpi=pmix", "--", "../indirect"])
        self.assertEqual(ends, [(0, ["size=3"] * 3), (0, ["size=2"] * 2)])

    def test_a_function_under_mpirun_returns_whole_results_wherever_its_ranks_lie(self):
        def work(data):
            from mpi4py import MPI
            print("chatter " * 10)
            return MPI.COMM_WORLD.allreduce(1), data[MPI.COMM_WORLD.rank:]

        def driver():
            data = os.urandom(500_000)
            with allot.Executor(ranks=2, launcher="mpirun") as executor:
                futures = {hosts: executor.using(hosts=hosts, cores=cores).submit(work, data)
                           for hosts, cores in ((OWN, 1), (OTHER, 1), (BORROWED, 1),
                                                ("n[1-2]", 2), ("n[0-1]", 2))}
            return {hosts: repr(future.exception() or future.result() == [(2, data), (2, data[1:])])
                    for hosts, future in futures.items()}
        self.assert_all(self.call(driver), "True")

    def test_a_function_of_several_ranks_with_no_launcher_is_never_jobs_of_one_rank(self):
        def size():
            from mpi4py import MPI
            return MPI.COMM_WORLD.size

        def driver():
            with allot.Executor(ranks=2, cores=1, hosts=OTHER) as executor:
                return outcome(executor.submit(size))
        self.assertIn(self.call(driver), ([2, 2], "TaskFailed"))

    def test_a_tasks_own_mpirun_and_srun_stay_on_its_cores(self):
        def driver():
            return {(launcher, cpus): by_exec(f"../where; {launcher} -n 1 ../where",
                                              f"--cpu-list {cpus}")
                    for launcher, cpus in (("mpirun", 1), ("srun", 1), ("srun", 0))}
        for (launcher, cpus), ends in self.call(driver).items():
            for node, (code, out, err) in ends.items():
                with self.subTest(launcher=launcher, cpus=cpus, node=node):
                    granted, *used = out.split()
                    self.assertEqual((code, used), (0, [granted]), err)

    def test_a_tasks_own_mpirun_can_use_all_its_cores(self):
        ends = self.call(by_exec, "mpirun -n 2 ../where", "-c 2")
        for node, (code, out, err) in ends.items():
            self.assertEqual((code, [line.split(b":")[0].decode() for line in out.split()]),
                             (0, [node] * 2), err)

    def test_a_task_on_any_node_can_start_tasks_on_any_other(self):
        script = f"for node in {' '.join(NODES)}; do allot exec -w $node -n 1 -- hostname; done"
        ends = self.call(by_exec, script)
        self.assert_all({node: end[:2] for node, end in ends.items()}, (0, b"n0\nn1\nn2\n"))

    def test_a_task_on_any_node_reaches_the_server_from_python(self):
        program = ("import allot; print(allot.inventory()[0]['each']['cores'], "
                   "allot.Executor().submit(int, 7).result())")
        self.assert_all(self.call(by_exec, f'{sys.executable} -c "{program}"'), (0, b"2 7\n", b""))

    def test_a_launch_that_fails_is_no_success_even_if_the_launcher_exits_with_0(self):
        def driver():
            ends = {}
            for launcher in "./srun", "./mpirun":
                with allot.Executor(hosts=OTHER, cores=1, launcher=launcher) as executor:
                    task = outcome(executor.submit_command(["true"]))
                code = finish(start_exec(f"-w {OTHER} -n 1 --launcher {launcher}", "true"))[0]
                ends[launcher] = task in ("TaskFailed", "TaskStopped"), code != 0
            return ends
        for name in "srun", "mpirun":
            (self.folder / name).write_text("#!/bin/sh\nexit 0\n")
            (self.folder / name).chmod(0o755)
        self.assert_all(self.call(driver), (True, True))

    def test_a_node_on_which_slurm_can_start_no_step_gives_true_outcomes(self):
        def driver():
            return [(finish(start_exec(f"-w {OTHER} -n 1 {launcher}", "echo ran"))[:2])
                    for launcher in ("", "--launcher srun")]
        # Slurm's PMIx plugin fails without this folder.
        spoilt = self.slurm.etc / f"tmp-{OTHER}"
        kept = spoilt.rename(self.slurm.etc / "kept")
        self.addCleanup(kept.rename, spoilt)
        spoilt.touch()
        self.addCleanup(spoilt.unlink)
        by_worker, (code, out) = self.call(driver)
        self.assertEqual(by_worker, (0, b"ran\n"))
        self.assertEqual(code == 0, out == b"ran\n", (code, out))


if __name__ == "__main__":
    main(support.lacks_mpi(), not importlib.util.find_spec("mpi4py") and "the Python module mpi4py")
