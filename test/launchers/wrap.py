#!/usr/bin/python3 -B
"""`allot wrap` and the MPI examples on one host, under the mpirun on the PATH."""

import os
import re
import signal
import socket
import subprocess
from pathlib import Path

from support import (ALLOT, AT_ONCE, BUILD, BUSY, CPUS, EXPIRED, ID, NAME, NEW, NODES,
                     NOT_SUPPORTED, PREEMPTED, RELEASE, SOURCE, STATUS, SUCCESS, UNREACH, WAITING,
                     Case, cores, lacks_mpi, main, numbers, until)

HOST = socket.gethostname().split(".")[0]
MPIRUN = ["mpirun", "--bind-to", "core"]


class Embedded(Case):
    """The plugin is inside mpirun."""

    def wrap(self):
        return [ALLOT, "wrap", "--"]

    def launch(self, count, **options):
        self.mpirun = self.start(*self.wrap(), *MPIRUN, "-n", count, *self.probe, **options)
        return self.probes(count)

    def test_every_core_but_the_ranks_own_is_granted(self):
        rank, = self.launch(1)
        grant = rank.grant({CPUS: len(cores()) - 1})
        self.assertEqual(rank.allocate(NEW, {CPUS: 1, **AT_ONCE}), (BUSY, {}))
        granted = {frozenset(numbers(slot["cpuset"]))
                   for slot in rank.json("allot.slots", {ID: grant[ID]})}
        self.assertEqual(granted, cores() - {frozenset(os.sched_getaffinity(rank.pid))})

    def test_a_waiter_is_answered_when_another_rank_releases(self):
        self.start(*self.wrap(), "mpirun", "--bind-to", "none", "-n", 2, *self.probe)
        holder, waiter = self.probes(2)
        grant = holder.grant({CPUS: len(cores())})
        waiter.ask(NEW, {CPUS: 1, NAME: "next"})
        until(lambda: holder.query(STATUS, {NAME: "next"})[1].get(STATUS, "").startswith("pending"))
        self.assertEqual(holder.allocate(RELEASE, {ID: grant[ID]})[0], SUCCESS)
        self.assertEqual(waiter.answer()[1][NAME], "next")

    def test_the_required_flag_arrives(self):
        rank, = self.launch(1)
        self.assertEqual(rank.allocate(NEW, {CPUS: 1, "!no.such.key": 1})[0], NOT_SUPPORTED)
        rank.grant({CPUS: 1, "no.such.key": 1})

    def test_a_node_list_arrives_as_a_regex(self):
        rank, = self.launch(1)
        self.assertEqual(rank.grant({CPUS: 1, NODES: f"pmix[{HOST}]"})[NODES], HOST)

    def test_the_holder_hears_of_expiry(self):
        rank, = self.launch(1)
        grant = rank.grant({CPUS: 1, "pmix.alloc.time": 1})
        rank.send("event")
        event, details = rank.answer()
        self.assertEqual((event, details[ID]), (EXPIRED, grant[ID].split(".")[0]))

    def test_ranks_hear_of_waiting_and_of_preemption(self):
        self.start(*self.wrap(), "mpirun", "--bind-to", "none", "-n", 2, *self.probe)
        holder, waiter = self.probes(2)
        holder.grant({CPUS: len(cores()), "pmix.alloc.preempt": "true", "allot.priority": -1})
        waiter.ask(NEW, {CPUS: 1, "allot.watch": "true"})
        holder.send("event")
        self.assertEqual(holder.answer()[0], PREEMPTED)
        self.assertEqual(holder.allocate(RELEASE, {})[0], SUCCESS)
        self.assertEqual(waiter.answer()[0], SUCCESS)
        waiter.send("event")
        self.assertEqual(waiter.answer()[0], WAITING)

    def test_the_launchers_queries_are_answered_alone_and_beside_allots(self):
        rank, = self.launch(1)
        status, alone = rank.query("pmix.qry.spawn")
        self.assertEqual((status, list(alone)), (SUCCESS, ["pmix.qry.spawn"]))
        status, both = rank.query("pmix.qry.spawn,allot.list")
        self.assertEqual((status, both["pmix.qry.spawn"]), (SUCCESS, alone["pmix.qry.spawn"]))
        self.assertIn('"allocations"', both["allot.list"])

    def test_the_standards_hardware_queries_are_answered(self):
        status, answer = self.launch(1)[0].query("pmix.pmem")
        self.assertEqual(status, SUCCESS)
        self.assertGreater(int(answer["pmix.pmem"]), 0)

    def test_ranks_keep_their_own_preload_and_get_none_of_ours(self):
        rank, = self.launch(1, env={"LD_PRELOAD": "libm.so.6"})
        environment = Path(f"/proc/{rank.pid}/environ").read_text().split("\0")
        self.assertIn("LD_PRELOAD=libm.so.6", environment)
        self.assertEqual([entry for entry in environment if entry.startswith("ALLOT_WRAP")], [])
        self.assertNotIn("allot-preload", Path(f"/proc/{rank.pid}/maps").read_text())

    def test_the_exit_code_passes_through(self):
        rank, = self.launch(1, stderr=subprocess.DEVNULL)
        rank.grant({CPUS: 1})
        rank.send("exit", 42)
        self.assertEqual(self.mpirun.wait(), 42)

    def test_a_signal_reaches_the_ranks(self):
        script = "trap 'echo caught; exit' USR1; echo ready; while :; do sleep 0.1 & wait; done"
        mpirun = self.start(*self.wrap(), *MPIRUN, "-n", 1, "sh", "-c", script,
                            stdout=subprocess.PIPE)
        self.assertEqual(mpirun.stdout.readline(), "ready\n")
        mpirun.send_signal(signal.SIGUSR1)
        self.assertEqual(mpirun.stdout.readline(), "caught\n")

    def test_workers_that_bind_themselves_run_on_the_cores_granted(self):
        count = min(len(cores()) - 1, 3)
        program = self.example("taskset_spawn", "test/launchers")
        output = self.run_to_end(*self.wrap(), *MPIRUN, "-n", 1, program, count, 2)
        leader, = re.findall(r"leader: runs on (\S+)", output)
        workers = re.findall(r"granted (\S+), ran on (\S+)", output)
        self.assertEqual(len(workers), 2 * count, output)
        for granted, found in workers:
            self.assertEqual(found.split(":")[1], granted.split(":")[1])
            self.assertNotEqual(found, leader)
        self.assertEqual(output.count("pi is 3.141592654"), 2)


class Relayed(Embedded):
    """All of the above again, and more, with an allotd answering."""

    def setUp(self):
        super().setUp()
        self.daemon, self.uri = self.allotd()

    def wrap(self):
        return [ALLOT, "wrap", "--server", self.folder / "uri", "--"]

    def test_a_jobs_cores_and_ephemeral_grants_return_when_it_ends(self):
        rank, = self.launch(1)
        rank.grant({CPUS: len(cores()) - 1, "allot.ephemeral": "true"})
        tool = self.tool(self.uri)
        self.assertEqual(tool.allocate(NEW, {CPUS: 1, **AT_ONCE})[0], BUSY)
        rank.close()
        tool.grant({CPUS: len(cores())})

    def test_a_job_outlives_a_restart_of_allotd(self):
        self.end(self.daemon)
        self.daemon, _ = self.allotd("--state", "state")
        rank, = self.launch(1)
        grant = rank.grant({CPUS: 1})
        self.end(self.daemon)
        self.assertEqual(rank.allocate(RELEASE, {ID: grant[ID]})[0], UNREACH)
        self.allotd("--state", "state")
        until(lambda: rank.allocate(RELEASE, {ID: grant[ID]})[0] == SUCCESS)
        rank.grant({CPUS: len(cores()) - 1})
        self.assertEqual(rank.allocate(NEW, {CPUS: 1, **AT_ONCE})[0], BUSY)


class Commands(Case):
    def test_without_wrap_the_launcher_refuses(self):
        self.start(*MPIRUN, "-n", 1, *self.probe)
        self.assertEqual(self.probes(1)[0].allocate(NEW, {CPUS: 1})[0], NOT_SUPPORTED)

    def test_wrap_grants_from_a_cluster_file(self):
        cluster = self.write("c.yaml", "version: 1\nnodes: {hosts: 'far[0-3]', cores: 8}\n")
        self.start(ALLOT, "wrap", "--cluster", cluster, "--", "mpirun", "--bind-to", "none",
                   "-n", 1, *self.probe)
        grant = self.probes(1)[0].grant({"pmix.alloc.nnodes": 2})
        self.assertEqual(grant["pmix.alloc.nlist"], "far0,far1")

    def test_mixed_slots_get_their_cores_and_gpus(self):
        self.run_to_end(ALLOT, "gather", "--", "mpirun")
        self.assertIn(HOST, (self.folder / "cluster.json").read_text())
        self.allotd("--cluster", self.with_a_gpu())
        output = self.run_to_end("sh", SOURCE / "examples/mpi/mixed-slots.sh", 1, 1,
                                 self.example("placement"),
                                 env={"PATH": f"{BUILD}:{os.environ['PATH']}"})
        ranks = re.findall(r"cpus=(\S+) gpus=(\S*)", output)
        self.assertEqual([gpus for _, gpus in ranks], ["0", ""])
        one, rest = (numbers(cpus) for cpus, _ in ranks)
        self.assertIn(one, cores())
        self.assertEqual(rest, os.sched_getaffinity(0) - one)

    def with_a_gpu(self):
        return self.write("gpu.yaml", f"version: 1\nnodes: {{hosts: {HOST}, "
                                      f"cores: {len(cores())}, gpus: 1}}\n")


if __name__ == "__main__":
    main(lacks_mpi())
