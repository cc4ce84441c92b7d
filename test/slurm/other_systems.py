#!/usr/bin/python3
"""Discovery in Flux and PBS, whose commands are played by scripts that print what theirs do."""

import json
import os
import socket
import subprocess
import time

import private_slurm
from private_slurm import support

# Both nodes are this machine under another name.
ON_EACH_NODE = 'for node in a b; do SLURMD_NODENAME=$node "$@" & done; wait'


class OtherSystems(support.Case):
    def command(self, name, script):
        self.write(name, f"#!/bin/sh\n{script}\n").chmod(0o755)

    def discover(self, **variables):
        """Each node's cores, GPUs and memory, and the end of an allocation with no time limit."""
        self.start(support.ALLOT, "run", "--", *self.probe,
                   env={"PATH": f"{self.folder}:{os.environ['PATH']}", "HOME": str(self.folder),
                        **variables})
        [probe] = self.probes(1)
        grant = probe.grant({support.CPUS: 1})
        nodes = {kind["hosts"]: kind["each"] for kind in probe.json("allot.inventory")}
        r = probe.json("allot.R", {support.ID: grant[support.ID]})
        return nodes, r["execution"].get("expiration")

    def flux(self, end):
        self.write("R", json.dumps({"version": 1, "execution": {
            "R_lite": [{"rank": "0", "children": {"core": "0-1"}},
                       {"rank": "1", "children": {"core": "0", "gpu": "2-3"}}],
            "nodelist": ["a,b"], "starttime": 1, "expiration": end}}))
        self.command("flux", f"""case "$*" in
            "kvs get resource.R" | "job info f12 R") cat R;;
            "exec --noinput "*) shift 2; {ON_EACH_NODE};;
            *) exit 1;; esac""")

    def test_a_flux_instance_is_its_r(self):
        end = int(time.time()) + 900
        self.flux(end)
        nodes, until = self.discover(FLUX_URI="local:///none", SLURM_JOB_ID="1")
        self.assertEqual({name: (each["cores"], each["gpus"]) for name, each in nodes.items()},
                         {"a": (2, 0), "b": (1, 2)})
        self.assertEqual(until, end)

    def test_a_flux_task_has_this_machine_until_its_job_ends(self):
        end = int(time.time()) + 900
        self.flux(end)
        nodes, until = self.discover(FLUX_URI="local:///none", FLUX_JOB_ID="f12")
        self.assertEqual([each["cores"] for each in nodes.values()], [len(support.cores())])
        self.assertEqual(until, end)

    def pbs(self, qstat, nodefile, **variables):
        self.write("qstat.txt", qstat)
        self.command("qstat", 'test "$*" = "-f 7.server" && grep . qstat.txt')
        self.command("pbsdsh", f"shift; ({ON_EACH_NODE}) > /dev/null")
        found = self.discover(PBS_JOBID="7.server", PBS_NODEFILE=str(self.write("nodes", nodefile)),
                              **variables)
        self.assertEqual(list(self.folder.glob(".allot-*")), [])
        return found

    def test_a_pbs_job_is_its_vnodes(self):
        start = int(time.time())
        nodes, until = self.pbs(f"""Job Id: 7.server
    Job_Name = x
    exec_host = a/0*2+b.hpc.example/0
    exec_vnode = (left:ncpus=1:mem=102400kb+right:ncpus=1:mem=100mb)+(b[0]:ncp
\tus=1:mem=1gb:ngpus=1)
    Resource_List.walltime = 01:00:00
    stime = {time.ctime(start)}
""", "a\nb\n")
        self.assertEqual({name: (each["cores"], each["gpus"], each["memory_mib"])
                          for name, each in nodes.items()}, {"a": (2, 0, 200), "b": (1, 1, 1024)})
        self.assertEqual(until, start + 3600)

    def test_a_pbs_job_whose_server_is_out_of_reach_is_its_node_file(self):
        nodes, until = self.pbs("", "a\nb\n", NCPUS="2")
        self.assertEqual(({name: each["cores"] for name, each in nodes.items()}, until),
                         ({"a,b": 2}, None))

    def test_tasks_get_the_gpus_that_pbss_hook_names(self):
        self.command("qstat", f"echo '    exec_vnode = ({socket.gethostname()}:ncpus=1:ngpus=2)'")
        task = subprocess.check_output(
            [support.ALLOT, "run", "--", support.ALLOT, "exec", "-g2", "--", "printenv",
             "CUDA_VISIBLE_DEVICES"], text=True,
            env={"PATH": f"{self.folder}:{os.environ['PATH']}", "PBS_JOBID": "7.server",
                 "CUDA_VISIBLE_DEVICES": "2,3"})
        self.assertEqual(task, "2,3\n")

    def test_growth_in_flux_is_refused_at_once_even_inside_slurm(self):
        self.flux(0)
        refusal = subprocess.run(
            [support.ALLOT, "run", "--grow", "1", "--", "true"], capture_output=True, text=True,
            cwd=self.folder, env={"PATH": f"{self.folder}:{os.environ['PATH']}",
                                  "FLUX_URI": "local:///none", "SLURM_JOB_ID": "1"})
        self.assertIn("--grow cannot get nodes for a Flux instance", refusal.stderr)

    def test_a_torque_job_is_its_node_file(self):
        nodes, until = self.pbs("Job Id: 7.server\n    exec_host = a/0+b/0-1\n",
                                "a\r\n\r\nb\r\nb\r\n")
        self.assertEqual({name: each["cores"] for name, each in nodes.items()}, {"a": 1, "b": 2})
        self.assertIsNone(until)


if __name__ == "__main__":
    # A server for several nodes listens on every interface, so the test gets a network of its own.
    if not private_slurm.network.lacking():
        private_slurm.leave_the_network()
    support.main(private_slurm.network.lacking(), len(support.cores()) < 2 and "two cores")
