#!/usr/bin/python3
"""Inside a real Slurm job: the cluster is what the job holds, and one line serves every node."""

import json
import socket

import private_slurm
from private_slurm import support
from slurm_case import SlurmCase, until

PART = "--nodelist=n[0-1] --ntasks=3 --mem=300"


class Discovery(SlurmCase):
    def cluster(self, job):
        """Each node's cores, GPUs and memory."""
        kinds = json.loads(self.ask(job, "allot.inventory"))
        return {kind["hosts"]: (kind["each"]["cores"], kind["each"]["gpus"],
                                kind["each"]["memory_mib"]) for kind in kinds}

    def listen(self):
        path = self.slurm.home / "probes"
        path.unlink(missing_ok=True)
        listener = socket.socket(socket.AF_UNIX)
        self.addCleanup(listener.close)
        listener.bind(str(path))
        path.chmod(0o777)
        listener.listen(8)
        listener.settimeout(support.PATIENCE)
        return listener

    def probes(self, listener, count):
        found = [support.Probe(listener.accept()[0]) for _ in range(count)]
        for probe in found:
            self.addCleanup(probe.close)
        return sorted(found, key=lambda probe: probe.rank)

    def ask(self, job, key):
        listener = self.listen()
        tool = job.start(support.PROBE, "probes", job.environment["PMIX_SERVER_URI"])
        [probe] = self.probes(listener, 1)
        answer = probe.query(key)[1][key]
        probe.close()
        tool.wait()
        return answer

    def test_a_job_with_part_of_each_node_gets_only_its_own_cores_and_memory(self):
        other = self.slurm.submit("grep Cpus_allowed_list /proc/self/status; sleep 600",
                                  "--nodelist=n1")
        taken = support.numbers(until(lambda: self.slurm.output(other)).split()[1])
        job = self.job(job_options=PART)
        self.assertEqual(self.cluster(job), {"n0": (2, 0, 300), "n1": (1, 0, 300)})
        self.assertEqual(job.json("alloc", "-n4", check=False)["status"], "impossible")
        bound = job.run("allot", "exec", "-w", "n1", "-n1", "--", "grep", "Cpus_allowed_list",
                        "/proc/self/status")
        self.assertEqual(support.numbers(bound.split()[-1]) & taken, set(), bound)

    def test_only_the_jobs_gpus_are_offered(self):
        self.assertEqual(self.cluster(self.job(job_options="-w n3")), {"n3": (1, 0, 400)})
        self.slurm.reset()
        other = self.slurm.submit("echo; sleep 600", "--gpus=1")
        until(lambda: self.slurm.output(other))
        job = self.job(job_options="--gpus=1")
        self.assertEqual(self.cluster(job), {"n3": (1, 1, 400)})
        # It is the node's second, and the first that the job's cgroup lets it see.
        self.assertEqual(job.run("allot", "exec", "-g1", "--", "printenv", "CUDA_VISIBLE_DEVICES"),
                         "0\n")

    def test_nothing_is_granted_past_the_jobs_end(self):
        job = self.job()
        self.assertNotEqual(job.json("alloc", "-n1", "-t", "11", check=False)["status"], "granted")
        job.json("alloc", "-n1")
        end = self.slurm.run("squeue", "-h", "-j", job.id, "-o", "%e",
                             env={"SLURM_TIME_FORMAT": "%s"})
        r = json.loads(job.run("allot", "export", "R", "1"))
        self.assertEqual(r["execution"]["expiration"], int(end))

    def test_other_nodes_are_admitted_only_with_the_secret(self):
        job = self.job()
        secret = job.environment["ALLOT_SECRET"]
        self.assertEqual(job.json("alloc", "-n1", host="n1")["status"], "granted")
        for wrong in ("", "0" * len(secret)):
            output = job.run("allot", "alloc", "-n1", host="n1", env={"ALLOT_SECRET": wrong},
                             check=False)
            self.assertNotIn("allocation 2", output)
        self.assertEqual(len(job.json("status")["allocations"]), 1)
        lines = job.run("allot", "exec", "-w", "n1", "--", "ps", "-eww", "-o", "args")
        self.assertIn("allot run", lines)
        self.assertNotIn(secret, lines)

    def test_a_node_that_the_first_job_loses_leaves_the_cluster(self):
        # Slurm miscounts the exclusive jobs of a node that was taken out of one; see the manual.
        self.addCleanup(self.slurm.run, "scontrol", "reconfigure", root=True)
        job = self.job()
        self.slurm.run("scontrol", "update", f"JobId={job.id}", "NodeList=n0")
        until(lambda: "n1 left" in job.log())
        self.assertEqual(list(self.cluster(job)), ["n0"])

    def test_gather_works_through_srun(self):
        self.assertIn("3 hosts", self.slurm.run("allot", "gather", "--", "srun", "-N3", "-c2"))
        self.assertIn("3 nodes: cores=2", self.slurm.run("allot", "show", "--cluster",
                                                         "cluster.json"))
        shown = self.slurm.batch("allot gather -- srun && allot show --cluster cluster.json",
                                 *PART.split())
        self.assertRegex(shown, r"(?s)n0 .*cores=2.*n1 .*cores=1")

    def test_a_job_that_has_ended_is_named(self):
        output = self.slurm.run("allot", "run", "true", env={"SLURM_JOB_ID": "9999"}, check=False)
        self.assertIn("Slurm job 9999 is not running; give --cluster", output)

    def serves_every_node(self, launcher):
        if support.lacks_mpi():
            self.skipTest(f"needs {support.lacks_mpi()}")
        listener = self.listen()
        before = self.slurm.temporary_files()
        job = self.slurm.submit(f"allot wrap --grace 0 -- {launcher} {support.PROBE} probes",
                                "--nodelist=n[0-1]", "--exclusive")
        first, second = self.probes(listener, 2)
        # Each rank is bound to a core, which leaves one on each node.
        grants = [probe.grant({support.CPUS: 1}) for probe in (first, second)]
        self.assertEqual({grant[support.NODES] for grant in grants}, {"n0", "n1"})
        self.assertEqual(first.allocate(support.NEW, {support.CPUS: 1, **support.AT_ONCE})[0],
                         support.BUSY)
        self.assertEqual(second.json("allot.inventory")[0]["free"]["cores"], 0)
        second.allocate(support.RELEASE, {support.ID: grants[1][support.ID]})
        second.grant({support.CPUS: 1, "pmix.alloc.time": "1s"})
        second.send("event")
        self.assertEqual(second.answer()[0], support.EXPIRED)
        first.close()
        second.close()
        self.assertEqual(self.slurm.wait(job), "")
        self.assertEqual(self.slurm.temporary_files(), before)
        until(lambda: "allot" not in self.slurm.run("ps", "-e", "-o", "comm"))

    def test_wrap_serves_the_ranks_of_mpirun(self):
        self.serves_every_node("mpirun --map-by ppr:1:node --bind-to core")

    def test_wrap_serves_the_ranks_of_srun(self):
        self.serves_every_node("srun --mpi=pmix --ntasks-per-node=1 --cpu-bind=cores")


class FatTree(SlurmCase):
    site = {"settings": {"TopologyPlugin": "topology/tree"},
            "files": {"topology.conf": "SwitchName=leaf0 Nodes=n[0-1]\n"
                                       "SwitchName=leaf1 Nodes=n[2-3]\n"
                                       "SwitchName=spine0 Switches=leaf[0-1]\n"
                                       "SwitchName=spine1 Switches=leaf[0-1] LinkSpeed=9\n"}}

    def test_the_switches_come_from_slurm_for_borrowed_nodes_too(self):
        job = self.job("--grow 2")
        own = [{"switch": "leaf0", "to": "n[0-1]"}, {"switch": "spine[0-1]", "to": "leaf0"}]
        self.assertEqual(job.json("show")["links"], own)
        job.run("allot", "gather", "-o", "job.json", env={"ALLOT_ID": ""})
        self.assertEqual(job.json("show", "--cluster", "job.json")["links"], own)

        job.json("alloc", "-N4")
        links = job.json("status", "1")["links"]
        self.assertEqual((links["nodes"], links["hops"], links["bandwidth_mbit_s"]),
                         ("n[0-3]", 3, None))

    def test_a_job_runs_without_links_if_scontrol_cannot_tell_them(self):
        folder = self.slurm.home / "failing"
        folder.mkdir()
        (folder / "scontrol").write_text(
            '#!/bin/sh\n[ "$2" = topology ] && exit 1\nPATH=${PATH#*:} exec scontrol "$@"\n')
        (folder / "scontrol").chmod(0o755)
        shown = self.slurm.batch(f"PATH={folder}:$PATH allot show --json", "--nodelist=n[1-2]")
        cluster = json.loads(shown.splitlines()[-1])
        self.assertEqual(cluster["totals"]["node"]["total"], 2)
        self.assertNotIn("links", cluster)


if __name__ == "__main__":
    support.main(private_slurm.lacking())
