#!/usr/bin/python3
"""Growth keeps to a centre's limits, and asks it for no more than the work needs."""

import json
import shutil

import private_slurm
from private_slurm import support
from slurm_case import SlurmCase, until

ONE_NODE = "--nodelist=n0 --exclusive"


class Limits(SlurmCase):
    def check(self, limit, check):
        """With a limit that allot can read at its start, and with one that it must run into."""
        self.slurm.reset()
        with self.subTest("known"), self.slurm.accounting.limit(*limit):
            check(self.job("--grow 3", ONE_NODE), True)
        self.slurm.reset()
        job = self.job("--grow 3", ONE_NODE)
        with self.subTest("learnt"), self.slurm.accounting.limit(*limit):
            check(job, False)

    def test_what_can_never_start_is_refused_in_slurms_words(self):
        def check(job, is_known):
            refusal = job.json("alloc", "-N2", check=False)
            self.assertIn(words, refusal["reason"])
            self.assertLessEqual(len(job.all_further_jobs()), 0 if is_known else 1)
            self.assertEqual(job.json("alloc", "-n1")["status"], "granted")

        for *limit, words in [("user", "MaxJobs=1", "MaxJobs=-1", "AssocMaxJobsLimit"),
                              ("qos", "MaxSubmitJobs=1", "MaxSubmitJobs=-1", "MaxSubmitJobPerUser"),
                              ("user", "GrpTRES=node=1", "GrpTRES=node=-1", "AssocGrpNodeLimit")]:
            with self.subTest(words):
                self.check(limit, check)

    def test_a_request_is_split_where_jobs_must_be_small(self):
        def check(job, is_known):
            self.assertEqual(sorted(job.json("alloc", "-N4")["nodes"]), private_slurm.NODES)
            self.assertEqual(sorted(job.all_further_jobs()),
                             ["1", "2"] if is_known else ["1", "2", "3"])
        self.check(("qos", "MaxTRES=node=2", "MaxTRES=node=-1"), check)

    def test_tasks_share_a_job_where_few_are_allowed(self):
        with self.slurm.accounting.limit("user", "MaxJobs=2", "MaxJobs=-1"):
            job = self.job("--grow 3", ONE_NODE)
            job.run("sh", "-c", "for _ in 1 2 3 4 5 6 7 8; do allot alloc -n1 & done; wait")
            self.assertEqual(job.all_further_jobs(), ["3"])
            self.slurm.reset()

    def test_a_job_is_padded_where_it_must_be_large(self):
        job = self.job("--grow 2")
        with self.slurm.accounting.limit("qos", "MinTRES=node=2", "MinTRES=node=-1"):
            self.assertEqual(len(job.json("alloc", "-N3")["nodes"]), 3)
            self.assertEqual(list(job.further_jobs().values()), ["n[2-3]"])

    def test_a_wait_behind_the_users_other_job_is_told_everywhere(self):
        other = self.occupy("n3")
        with self.slurm.accounting.limit("user", "MaxJobs=2", "MaxJobs=-1"):
            job = self.job("--grow 1", ONE_NODE)
            waiter = job.start("allot", "exec", "-N2", "--", "true")
            reason = "is pending (AssocMaxJobsLimit)"
            until(lambda: reason in job.run("allot", "why"))
            self.assertIn(reason, job.run("allot", "status"))
            self.assertIn(reason, job.run("allot", "alloc", "-N2", "--timeout", "1s", check=False))
            until(lambda: reason in job.log().split("timed out")[-1].partition("\n")[2])
            self.slurm.run("scancel", other)
            self.assertIn(reason, waiter.communicate(timeout=support.PATIENCE)[0])
            self.assertEqual((waiter.returncode, job.all_further_jobs()), (0, ["1"]))


class Thrift(SlurmCase):
    def test_a_further_job_has_only_the_cores_memory_and_time_that_are_needed(self):
        job = self.job("--grow 2", "--nodelist=n0 --mem=100 --time=60 --qos=high --exclude=n1,n2 "
                                   "--comment=a|b")
        job.json("alloc", "-n1")
        self.assertEqual(job.json("alloc", "-n1", "-t", "90s")["nodes"], ["n3"])
        self.assertEqual(job.all_further_jobs("%C %m %b %l %q %a %k"),
                         ["1 100M N/A 3:00 high physics a|b"])

    def test_only_the_gpus_that_are_needed_are_asked_for(self):
        job = self.job("--grow 1")
        self.assertEqual(job.run("allot", "exec", "-g1", "--mem=200", "--", "printenv",
                                 "CUDA_VISIBLE_DEVICES").splitlines()[-1], "0")
        self.assertRegex(job.all_further_jobs("%C %m %b")[0], "1 200M gres.gpu.1")

    def test_nothing_is_granted_for_longer_than_a_further_job_lasts(self):
        job = self.job("--grow 1 --parent-option=--time=2", ONE_NODE)
        self.assertIn("for only 2m", job.json("alloc", "-N2", "-t", "5", check=False)["reason"])
        grant = job.json("alloc", "-N2")
        [end] = self.slurm.run("squeue", "-h", "-j", *job.further_jobs(), "-o", "%e",
                               env={"SLURM_TIME_FORMAT": "%s"}).split()
        r = json.loads(job.run("allot", "export", "R", grant["id"]))
        self.assertEqual(r["execution"]["expiration"], int(end))

    def test_a_time_limit_is_followed_up_and_down(self):
        job = self.job(env={"ALLOT_SLURM_POLL": "0.2"})
        for minutes, status in (30, "granted"), (5, "impossible"):
            self.slurm.run("scontrol", "update", f"JobId={job.id}", f"TimeLimit={minutes}",
                           root=True)
            until(lambda: job.json("alloc", "--dry-run", "-n1", "-t", "20", check=False)
                  ["status"] == status)

    def test_idle_cores_are_used_whatever_mpirun_binds_to(self):
        if support.lacks_mpi():
            self.skipTest(f"needs {support.lacks_mpi()}")
        output = self.slurm.batch("allot wrap --grow 1 -- mpirun -n 3 --map-by node sh -c "
                                  "'allot alloc -n1 --immediate >/dev/null'",
                                  "--nodelist=n[0-2]", "--exclusive")
        self.assertEqual(output.count("has 1 node"), 3, output)

    def test_a_task_runs_beside_one_of_another_server(self):
        look = "touch $$.up; until [ $(ls *.up | wc -l) = 2 ]; do sleep .1; done; nproc"
        output = self.slurm.batch(
            f"for _ in 1 2; do allot run -- allot exec -- env -u OMP_NUM_THREADS sh -c '{look}' & "
            "done; wait", "--nodelist=n0", "--exclusive")
        threads = min(map(len, support.cores()))
        self.assertEqual(sorted(map(int, output.split())), [threads, 2 * threads])

    def test_a_task_stays_pinned_beside_a_warm_process_of_its_own_server(self):
        shutil.copytree(support.SOURCE / "python/allot", self.slurm.home / "allot")
        output = self.slurm.batch("""allot run -- python3 -c 'import allot, os
with allot.Executor() as executor:
    executor.submit(os.getpid).result()
    os.system("allot exec -- env -u OMP_NUM_THREADS nproc")'""", "--nodelist=n0", "--exclusive")
        self.assertEqual(int(output), min(map(len, support.cores())))

    def test_copies_under_srun_have_only_their_own_tasks_cores(self):
        output = self.slurm.batch("srun --cpu-bind=cores allot run -- allot show", "--nodes=2",
                                  "--ntasks-per-node=2")
        self.assertEqual(output.count("1 node: cores=1"), 4, output)


if __name__ == "__main__":
    support.main(private_slurm.lacking())
