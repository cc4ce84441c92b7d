#!/usr/bin/python3
"""Sites that are set up otherwise: allot works at each, and `allot doctor` says how."""

import json
import unittest

import private_slurm
from private_slurm import support
from slurm_case import Run, until

FILTER = """
function slurm_job_submit(job, partitions, uid)
    if job.comment == nil then
        slurm.log_user("name your project in --comment")
        return slurm.ERROR
    end
    if job.script == nil and job.comment == "batch-only" then
        slurm.log_user("this project may not use salloc")
        return slurm.ERROR
    end
    if job.script == nil then job.time_limit = 1 end
    return slurm.SUCCESS
end
function slurm_job_modify(job, record, partitions, uid) return slurm.SUCCESS end
"""


class Sites(unittest.TestCase):
    def start(self, **site):
        self.slurm = self.enterContext(private_slurm.Slurm(**site))

    def job(self, options="", job_options="--nodelist=n0 --exclusive"):
        self.slurm.reset()
        return Run(self.slurm, options, job_options.split())

    def doctor(self, *options):
        findings = json.loads(self.slurm.run("allot", "doctor", "--json", *options, check=False))
        return {one["topic"]: f"{one['verdict']}: {one['text']}" for one in findings["findings"]}

    def check_nodes_go_back_together(self):
        job = self.job("--grow 2 --linger 0")
        grant = job.json("alloc", "-N3")
        job.run("allot", "release", grant["id"], "-w", grant["nodes"][-1])
        until(lambda: "cannot go back" in job.log())
        self.assertEqual(job.run("allot", "exec", "-N1", "--immediate", "--", "hostname"),
                         grant["nodes"][-1] + "\n")
        job.run("allot", "release", grant["id"])
        until(lambda: not job.further_jobs())
        self.assertEqual(job.all_further_jobs(), ["2"])
        for _ in range(2):
            self.slurm.batch("true", f"--nodelist={','.join(grant['nodes'][1:])}", "--exclusive")

    def test_one_that_gives_only_whole_nodes_and_caps_their_memory(self):
        self.start(partition="OverSubscribe=EXCLUSIVE", settings={"MaxMemPerCPU": 500})
        self.check_nodes_go_back_together()
        self.assertIn("only whole nodes", self.doctor()["partition"])

    def test_one_where_jobs_may_not_shrink_and_nothing_is_confined(self):
        self.start(settings={**private_slurm.UNCONFINED, "SchedulerParameters":
                             "disable_job_shrink,batch_sched_delay=0,sched_interval=1"})
        self.check_nodes_go_back_together()
        self.slurm.reset()
        other = self.slurm.submit("sleep 600", "--nodelist=n0")
        until(lambda: self.slurm.jobs()[other])
        cpus = self.slurm.batch("allot run -- allot exec -c 1+ -- grep Cpus_allowed_list "
                                "/proc/self/status", "--nodelist=n0").split()[1]
        self.assertEqual(support.numbers(cpus), sorted(support.cores(), key=min)[1])
        found = self.doctor()
        self.assertIn("may not shrink", found["partition"])
        self.assertIn("limited", found["confinement"])

    def test_one_that_keeps_its_nodes_private_and_its_jobs_small(self):
        self.start(settings={"PrivateData": "nodes,jobs,usage"}, partition="MaxNodes=1")
        job = self.job("--grow 2")
        self.assertEqual(len(job.json("alloc", "-N3")["nodes"]), 3)
        self.assertEqual(job.all_further_jobs(), ["1", "1"])
        self.assertIn("MaxNodes=1", self.doctor()["limits"])

    def test_one_that_keeps_a_core_of_each_node(self):
        self.start(node="CoreSpecCount=1", settings=private_slurm.ONLY_BOUND)
        job = self.job("--grow 2")
        self.assertEqual(job.json("alloc", "-c2", check=False)["status"], "impossible")
        self.assertEqual(len(job.json("alloc", "-n3")["nodes"]), 3)
        self.assertEqual(job.all_further_jobs(), ["2"])

    def test_one_with_a_filter(self):
        self.start(settings={"JobSubmitPlugins": "lua"}, files={"job_submit.lua": FILTER})
        self.assertIn("name your project", self.doctor()["further jobs"])
        job = self.job("--grow 1", "--exclusive --comment=batch-only")
        self.assertIn("may not use salloc", job.json("alloc", "-N2", check=False)["reason"])
        job = self.job("--grow 1", "--exclusive --comment=ice")
        self.assertIn("lends nodes for only",
                      job.json("alloc", "-N2", "-t5", check=False)["reason"])
        self.assertEqual(job.all_further_jobs(), ["1"])

    def test_one_whose_nodes_boot_when_they_are_needed(self):
        self.start(files={"wake": "#!/bin/sh\ntouch {etc}/woken"},
                   settings={"SuspendProgram": "/bin/true", "ResumeProgram": "{etc}/wake",
                             "SuspendTime": 3600, "SuspendTimeout": 1, "ResumeTimeout": 120})
        job = self.job("--grow 1", "--nodelist=n[0-2] --exclusive")
        self.slurm.run("scontrol", "update", "NodeName=n3", "State=POWER_DOWN", root=True)
        self.slurm.stop_node("n3")
        until(lambda: self.slurm.run("sinfo", "-h", "-n", "n3", "-p", "batch", "-o%T") == "idle~\n")
        waiter = job.start("allot", "exec", "-N4", "--", "true")
        until(lambda: "booting" in job.run("allot", "why"))
        until((self.slurm.etc / "woken").exists)
        self.slurm.start_node("n3", rebooted=True)
        until(lambda: self.slurm.run("sinfo", "-h", "-n", "n3", "-p", "batch", "-o%t") == "alloc\n")
        self.assertEqual(waiter.wait(support.PATIENCE), 0)

    def test_the_doctor_submits_only_when_asked_and_a_job_that_exports_nothing_works(self):
        self.start()
        found = self.doctor()
        self.assertEqual([found[topic].split(":")[0] for topic in
                          ("Slurm", "partition", "limits", "further jobs", "job")],
                         ["works"] * 4 + ["untried"], found)
        self.assertEqual(self.slurm.jobs("all"), {})
        self.assertIn("works: workers on 2 nodes reached", self.doctor("--submit")["job"])
        self.assertRegex(self.slurm.batch("allot doctor", "--gpus=2"), "works +job .* 2 GPUs for")
        with self.slurm.accounting.limit("user", "MaxJobs=1", "MaxJobs=-1"):
            self.assertIn("limited: --grow can get no node: AssocMaxJobsLimit",
                          self.doctor()["limits"])

        exports = " ".join(f"{name}={self.slurm.environment[name]}"
                           for name in ("PATH", "SLURM_CONF"))
        for option in "", "--export=NONE":
            output = self.slurm.batch(
                f"export {exports}; allot wrap -- srun {option} {support.ALLOT} alloc -n1",
                "--export=NONE", "--nodelist=n[0-1]", "--cpus-per-task=2")
            self.assertEqual(output.count("has 1 node"), 2, output)

        self.slurm.stop_controller()
        self.assertIn("fails: squeue", self.doctor()["Slurm"])


if __name__ == "__main__":
    support.main(private_slurm.lacking())
