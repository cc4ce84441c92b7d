#!/usr/bin/python3
"""Growth through a real Slurm: nodes come and go, and nothing is left to be charged for."""

import private_slurm
from private_slurm import support
from slurm_case import SlurmCase, until


class Growth(SlurmCase):
    def grown(self, options="--grow 2 --linger 0"):
        """A job of two nodes, whose allocation 1 has all four."""
        job = self.job(options)
        self.assertEqual(job.json("alloc", "-N4")["nodes"], private_slurm.NODES)
        [(further, nodes)] = job.further_jobs().items()
        self.assertEqual(nodes, "n[2-3]")
        return job, further

    def nodes_held(self, job):
        return [held["nodes"] for held in job.json("status")["allocations"]]

    def test_nodes_go_back_one_at_a_time_and_can_return(self):
        job, further = self.grown()
        hosts = job.run("allot", "exec", "--id", "1", "--", "hostname")
        self.assertEqual(sorted(hosts.split()), private_slurm.NODES)
        job.run("allot", "release", "1", "-w", "n2")
        until(lambda: job.further_jobs() == {further: "n3"})
        self.assertEqual(job.run("allot", "exec", "-N1", "--", "hostname").splitlines()[-1], "n2")
        job.run("allot", "release", "1", "-w", "n3")
        until(lambda: not job.further_jobs())
        self.assertEqual(self.nodes_held(job), ["n[0-1]"])
        for _ in range(3):
            self.slurm.batch("true", "--nodelist=n[2-3]", "--exclusive")

    def test_a_further_job_is_like_the_first_and_as_small_as_can_be(self):
        job = self.job("--grow 3 '--parent-option=--comment=$(touch made); x'",
                       "--nodelist=n0 --exclusive --partition=small --time=7")
        self.assertEqual(job.json("alloc", "-n3")["nodes"], ["n0", "n1"])
        [further] = job.further_jobs()
        self.assertEqual(self.slurm.run("squeue", "-h", "-j", further, "-o", "%P %l %D %k"),
                         "small 7:00 1 $(touch made); x\n")
        self.assertFalse((self.slurm.home / "made").exists())
        for shape in ("-g1", "-N4", "--mem=3000"):
            self.assertEqual(job.json("alloc", shape, check=False)["status"], "impossible", shape)

    def test_a_range_gets_all_that_is_idle_as_one_job(self):
        job = self.job("--grow 3", "--nodelist=n0 --exclusive")
        job.json("alloc", "-N1")
        self.assertEqual(job.json("alloc", "-N1-2")["nodes"], ["n1", "n2"])
        self.assertEqual(job.all_further_jobs(), ["2"])

    def test_a_request_for_gpus_gets_the_node_that_has_them(self):
        job = self.job("--grow 1")
        output = job.run("allot", "exec", "-g2", "--", "sh", "-c",
                         "echo $(hostname) $CUDA_VISIBLE_DEVICES")
        self.assertEqual(output.splitlines()[-1], "n3 0,1")
        self.slurm.kill("TERM", job.pid)
        until(lambda: "allot run ended with 143" in job.log())
        self.assertEqual(job.further_jobs(), {})

    def test_slurms_features_and_gpu_types_choose_a_node_and_stay_with_it(self):
        job = self.job("--grow 1")
        self.assertEqual(job.json("alloc", "-g", "a100:1", check=False)["status"], "impossible")
        self.assertEqual(job.json("alloc", "-g", "tesla:2")["nodes"], ["n3"])
        job.run("allot", "release", "1")
        self.assertEqual(job.json("alloc", "-n1", "--requires", "fat", "--immediate")["nodes"],
                         ["n3"])

    def test_what_only_hwloc_knows_is_expected_of_nodes_like_the_jobs_own(self):
        job = self.job("--grow 1")
        self.assertEqual(job.json("alloc", "-n3", "--spread", "numa")["nodes"], ["n0", "n1", "n2"])

    def test_the_status_shows_slurms_reason_and_a_cancel_withdraws_the_job(self):
        other = self.occupy("n[2-3]")
        job = self.job("--grow 2")
        job.start("allot", "alloc", "-N3", "--name", "big")
        [further] = until(lambda: job.further_jobs().keys() - {other})
        reason = f"Slurm job {further} is pending (Resources)"
        until(lambda: reason in job.run("allot", "why", "big"))
        job.run("allot", "cancel", "1")
        until(lambda: list(job.further_jobs()) == [other])

        job.run("allot", "alloc", "-N3", "--timeout", "1s", check=False)
        until(lambda: list(job.further_jobs()) == [other])
        waiter = job.start("allot", "alloc", "-N4")
        until(lambda: len(job.further_jobs()) == 2)
        self.slurm.run("scancel", other)
        self.assertIn("4 nodes", waiter.communicate(timeout=support.PATIENCE)[0])

    def test_a_refusal_by_slurm_reaches_the_requester(self):
        job = self.job("--grow 2 --parent-option=--constraint=none")
        output = job.run("allot", "alloc", "-N3", check=False)
        self.assertIn("Invalid feature specification", output)

    def test_further_jobs_end_when_allot_is_killed(self):
        job, _ = self.grown()
        self.slurm.kill("KILL", job.pid)
        until(lambda: not job.further_jobs())

    def test_a_pending_job_ends_with_allot(self):
        other = self.occupy("n[2-3]")
        job = self.job("--grow 2")
        job.start("allot", "alloc", "-N3")
        until(lambda: len(job.further_jobs()) == 2)
        self.slurm.kill("KILL", job.pid)
        until(lambda: list(job.further_jobs()) == [other])

    def test_further_jobs_end_when_salloc_is_killed_too(self):
        job, further = self.grown()
        processes = [job.pid, *self.slurm.run("ps", "-o", "pid=", "--ppid", job.pid).split()]
        self.assertIn("salloc", self.slurm.run("ps", "-o", "comm=", *processes))
        self.slurm.kill("STOP", *processes)
        self.slurm.kill("KILL", *reversed(processes))
        until(lambda: not job.further_jobs())

    def test_further_jobs_end_when_the_first_is_cancelled(self):
        job, _ = self.grown()
        # Slurm may kill salloc before that has acted on its SIGTERM.
        self.slurm.kill("KILL", self.slurm.run("pgrep", "-P", job.pid, "salloc").strip())
        self.slurm.run("scancel", job.id)
        until(lambda: not self.slurm.jobs())

    def test_the_rest_goes_on_when_slurm_takes_nodes_away(self):
        job, further = self.grown("--grow 2")
        self.slurm.run("scontrol", "update", "NodeName=n2", "State=DOWN", "Reason=test", root=True)
        self.addCleanup(self.slurm.run, "scontrol", "update", "NodeName=n2", "State=RESUME",
                        root=True, check=False)
        until(lambda: self.nodes_held(job) == ["n[0-1,3]"])
        self.assertEqual(job.further_jobs(), {further: "n3"})
        self.slurm.run("scancel", further)
        until(lambda: self.nodes_held(job) == ["n[0-1]"])
        self.assertEqual(sorted(job.run("allot", "exec", "--id", "1", "--", "hostname").split()),
                         ["n0", "n1"])

    def test_a_controller_that_is_down_delays_nobody_else(self):
        job = self.job("--grow 2", "--nodelist=n[0-1] --ntasks=4")
        self.slurm.stop_controller()
        try:
            waiter = job.start("allot", "alloc", "-g1", "--name", "gpu")
            until(lambda: "Slurm" in job.run("allot", "why", "gpu", check=False))
            self.assertEqual(job.json("alloc", "-n1", "--immediate")["status"], "granted")
            until(lambda: "Unable to contact" in job.log() + job.run("allot", "why", "gpu"))
        finally:
            self.slurm.start_controller()
        self.assertIn("(n3)", waiter.communicate(timeout=support.PATIENCE)[0])

    def test_a_job_that_goes_back_while_the_controller_is_down_ends_when_that_returns(self):
        for ending in "release", "exit":
            with self.subTest(ending):
                job, _ = self.grown()
                self.slurm.stop_controller()
                try:
                    if ending == "release":
                        job.run("allot", "release", "1")
                    else:
                        self.slurm.kill("TERM", job.pid)
                    until(lambda: not self.slurm.run("pgrep", "-xrS", "salloc", check=False))
                finally:
                    self.slurm.start_controller()
                until(lambda: not job.further_jobs())
                self.slurm.run("scancel", job.id)
                until(lambda: not self.slurm.jobs())


if __name__ == "__main__":
    support.main(private_slurm.lacking())
