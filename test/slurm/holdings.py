#!/usr/bin/python3
"""Whatever a job asked for, allot's tasks get just what the kernel lets that job use.

Each seed draws a site and jobs for it. ALLOT_SEEDS lists others, as in "1-20".
"""

import json
import os
import random
import re
import time
import unittest

import headers
import private_slurm
from private_slurm import support

SITES = [dict(shards=4),
         dict(settings={"SelectTypeParameters": "CR_CPU_Memory", "TaskPlugin": "task/cgroup"},
              node="MemSpecLimit=200"),
         dict(settings={"PrivateData": "nodes,jobs,usage"})]
JOBS = int(os.environ.get("ALLOT_JOBS", 6))
# It prints a node's name, and the CPUs and the number of GPUs that it may use.
LOOK = """gpus=0
for gpu in {etc}/gpu?; do cat "$gpu" 2>&1 | grep -q permitted || gpus=$((gpus + 1)); done
echo "$(hostname) $(sed -n 's/Cpus_allowed_list:.//p' /proc/self/status) $gpus"
"""
SCRIPT = """#!/bin/sh
{header}
export PATH={PATH} SLURM_CONF={SLURM_CONF} TMPDIR={TMPDIR}
exec >$SLURM_JOB_ID.log 2>&1
allot gather -o $SLURM_JOB_ID.json &&
allot run -- allot exec -N 1+ -- sh -c 'echo "$(sh look) =$CUDA_VISIBLE_DEVICES"' >$SLURM_JOB_ID.saw
echo $? >$SLURM_JOB_ID.code
sleep 600
"""


class Holdings(unittest.TestCase):
    def test_drawn_jobs(self):
        for seed in sorted(support.numbers(os.environ.get("ALLOT_SEEDS", "0-2"))):
            site = SITES[seed % len(SITES)]
            with private_slurm.Slurm(**site, gpus=(2, 2, 0, 2)) as self.slurm:
                dice = random.Random(seed)
                for number in range(JOBS):
                    header = self.submit(dice, "shards" in site, is_heterogeneous=number % 4 == 3)
                    with self.subTest(seed=seed, header=header):
                        self.check_all()
                    self.slurm.reset()

    def test_whole_nodes_of_which_only_some_have_gpus(self):
        with private_slurm.Slurm(gpus=(1, 0, 0, 2)) as self.slurm:
            self.start("#SBATCH --time=5 --job-name=drawn --nodes=4 --exclusive")
            self.check_all()

    def can_start_now(self, options):
        answer = self.slurm.run("sbatch", "--test-only", "--time=5", *options, "--wrap=true",
                                env={"SLURM_TIME_FORMAT": "%s"}, check=False)
        start = re.search(r"to start at (\d+)", answer)
        return start and int(start[1]) < time.time() + 2

    def submit(self, dice, has_shards, is_heterogeneous):
        """Another job has the first core and GPU of a node, so that the job's are not the first."""
        if not is_heterogeneous:
            other = self.slurm.submit("sleep 600", "--job-name=other", "--gpus=1", "--mem=100",
                                      f"--nodelist={dice.choice(['n0', 'n1'])}")
            support.until(lambda: self.slurm.jobs()[other])
        components = []
        for others in ("n[2-3]", "n[0-1]") if is_heterogeneous else ("",):
            options = None
            while options is None or not self.can_start_now(options):
                options = headers.draw(dice, has_shards, is_heterogeneous)
                # sbatch takes only one way of asking for memory, in all components together.
                options = [one for one in options if not (others and one.startswith("--mem-"))]
                options += [f"--exclude={others}"] if others else []
            components.append(f"#SBATCH --time=5 --job-name=drawn {' '.join(options)}")
        return self.start("\n#SBATCH hetjob\n".join(components))

    def start(self, header):
        (self.slurm.home / "look").write_text(LOOK.format(etc=self.slurm.etc))
        (self.slurm.home / "job").write_text(SCRIPT.format(header=header, **self.slurm.environment))
        self.slurm.run("sbatch", "job")
        return header

    def running(self):
        """The nodes of each drawn job that runs, or of each of its components, by their ids."""
        jobs = {}
        for line in self.slurm.run("squeue", "--noheader", "--name=drawn", "--states=RUNNING",
                                   "--sort=i", "--format=%i %A %N").splitlines():
            label, job, nodes = line.split()
            names = [f"n{number}" for number in support.numbers(nodes.strip("n[]"))]
            jobs.setdefault(label.split("+")[0] if "+" in label else job, {})[job] = names
        return jobs

    def check_all(self):
        for job, components in support.until(self.running).items():
            code = self.slurm.home / f"{job}.code"
            ended = support.until(lambda: code.exists() and code.read_text())
            self.assertEqual(ended, "0\n", (self.slurm.home / f"{job}.log").read_text())
            allowed = {node: self.allowed(component, node)
                       for component, nodes in components.items() for node in nodes}
            self.assertEqual(self.given(job), allowed)

    def allowed(self, job, node):
        """What a process that is put into the job's own cgroups finds."""
        cgroups = self.slurm.cgroups.of_job(node, job)
        join = "".join(f"echo $$ > {cgroups[name]}/cgroup.procs; "
                       for name in ("cpuset", "devices"))
        _, cpus, gpus = self.slurm.run("sh", "-c", f"{join} sh look", root=True).split()
        return dict(cpus=support.numbers(cpus), gpus=int(gpus) - self.unguarded(node),
                    mib=int((cgroups["memory"] / "memory.limit_in_bytes").read_text()) >> 20)

    def unguarded(self, node):
        """All nodes see the same device files, and Slurm guards only those of a node's own GPUs."""
        return max(self.slurm.gpus) - self.slurm.gpus[private_slurm.NODES.index(node)]

    def given(self, job):
        """What a task that has a whole node of the job finds, and how much memory allot counts."""
        nodes = json.loads((self.slurm.home / f"{job}.json").read_text())["nodes"]
        memory = {f"n{number}": int(entry["only"]["memory"].split()[0]) for entry in nodes
                  for number in support.numbers(entry["hosts"].strip("n[]"))}
        given = {}
        for line in (self.slurm.home / f"{job}.saw").read_text().splitlines():
            node, cpus, opened, named = line.split()
            gpus = support.numbers(named[1:])
            self.assertEqual(gpus, set(range(int(opened) - self.unguarded(node))), line)
            given[node] = dict(cpus=support.numbers(cpus), gpus=len(gpus), mib=memory[node])
        return given


if __name__ == "__main__":
    support.main(private_slurm.lacking())
