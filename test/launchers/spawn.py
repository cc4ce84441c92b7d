#!/usr/bin/python3 -B
"""Where spawns go, and how they end, under the mpirun on the PATH."""

import math
import os
import re
import signal
import socket
import subprocess
import unittest

import network
from hosts import OnThreeHosts
from support import (ALLOT, AT_ONCE, BUSY, CPU_LIST, CPUS, EXTEND, ID, NAME, NEW, NODES, NOT_FOUND,
                     RELEASE, SOURCE, STATUS, SUCCESS, Case, cores, is_alive, lacks_mpi, main,
                     numbers, until)

HOST = socket.gethostname().split(".")[0]
MPIRUN = ["mpirun", "--bind-to", "core", "-n", 1]
# How often the example grows and shrinks.
ROUNDS = int(os.environ.get("ALLOT_SPAWN_ROUNDS", 3))
# Leaves behind a process that no signal to the rank's group or session reaches.
DETACH = "setsid sleep 1000 & echo $! > {}/detached"


class Spawns(Case):
    def assert_on_slots(self, parent, grant, children, label=None):
        """What the kernel knows of each child is what allot says of its slot."""
        slots = [slot for slot in parent.json("allot.slots", {ID: grant[ID]})
                 if label in (None, slot["label"])]
        found = [(child.host, os.sched_getaffinity(child.pid), child.environment())
                 for child in children]
        self.assertEqual(
            [(host, cpus, numbers(variables["CUDA_VISIBLE_DEVICES"]), variables["ALLOT_LABEL"],
              variables["ALLOT_ID"], variables.get("ALLOT_SPAWN"))
             for host, cpus, variables in found],
            [(slot["node"], numbers(slot["cpuset"]), numbers(slot["gpus"]), slot["label"],
              grant[ID].split(".")[0], None) for slot in slots])

    def is_open_mpi_4(self):
        return "(Open MPI) 4." in self.run_to_end("mpirun", "--version")

    def detached(self):
        file = self.folder / "detached"
        return int(until(lambda: file.exists() and file.read_text()))

    def leave(self, parent, grant, children):
        for child in children:
            child.close()
        self.assertEqual(parent.allocate(RELEASE, {ID: grant[ID]})[0], SUCCESS)


class OneHost(Spawns):
    """The plugin is inside mpirun."""

    def wrap(self, *options):
        return [ALLOT, "wrap", *options, "--"]

    def launch(self, *options):
        self.mpirun = self.start(*self.wrap(*options), *MPIRUN, *self.probe)
        return self.probes(1)[0]

    def test_each_way_of_naming_a_grant_and_none(self):
        parent = self.launch()
        for words in (lambda name: [f"{ID}={name}", 1], lambda name: [1, f"pmix.spwn.tgt={name}"],
                      lambda name: [1, f"ALLOT_SPAWN={name.split('.')[0]}:w"], lambda name: [1]):
            grant = parent.grant({"pmix.num.slots": 1, "allot.label": "w"})
            self.assertEqual(parent.spawn(*words(grant[ID])), SUCCESS)
            children = self.probes(1)
            self.assert_on_slots(parent, grant, children)
            self.assertTrue(os.sched_getaffinity(parent.pid).isdisjoint(
                os.sched_getaffinity(children[0].pid)))
            self.leave(parent, grant, children)

    def test_a_false_id_or_too_few_slots_fails_and_the_status_says_why(self):
        parent = self.launch()
        grant = parent.grant({CPUS: 1})
        for words, status, reason in [([f"{ID}=99", 1], NOT_FOUND, "99"),
                                      ([f"{ID}={grant[ID]}", 2], BUSY, "idle"),
                                      ([f"{ID}={grant[ID]}", 1, 1], BUSY, "idle")]:
            self.assertEqual(parent.spawn(*words), status)
            self.assertIn(reason, parent.query(STATUS, {NAME: "allot.spawn"})[1][STATUS])
        self.assertEqual(parent.spawn(f"{ID}={grant[ID]}", 1), SUCCESS)
        self.assert_on_slots(parent, grant, self.probes(1))

    def test_a_spawn_with_its_own_mapping_or_no_grant_is_left_alone(self):
        parent = self.launch()
        self.assertEqual(parent.spawn(1), SUCCESS)
        child, = self.probes(1)
        self.assertNotIn("ALLOT_ID", child.environment())
        parent.allocate(NEW, {CPUS: 1, **AT_ONCE})
        self.assertEqual(parent.spawn("pmix.mapby=slot:oversubscribe", "pmix.bindto=none", 1),
                         SUCCESS)
        self.assertNotIn("ALLOT_ID", self.probes(1)[0].environment())

    def test_a_release_ends_the_children_and_their_descendants_but_not_the_parent(self):
        parent = self.launch()
        grant = parent.grant({CPUS: 1})
        self.assertEqual(parent.spawn(1, "sh=" + DETACH.format(self.folder)), SUCCESS)
        pids = [self.probes(1)[0].pid, self.detached()]
        self.assertEqual(parent.allocate(RELEASE, {ID: grant[ID]})[0], SUCCESS)
        self.assertEqual(list(filter(is_alive, pids)), [])
        parent.grant({CPUS: 1, **AT_ONCE})
        parent.close()
        self.assertEqual(self.mpirun.wait(), 0)

    def test_an_expiry_ends_the_children_before_their_cores_are_granted_again(self):
        parent = self.launch("--grace", 0)
        parent.grant({CPUS: len(cores()) - 1, "pmix.alloc.time": 2})
        self.assertEqual(parent.spawn(1), SUCCESS)
        child, = self.probes(1)
        parent.grant({CPUS: 1})
        self.assertFalse(is_alive(child.pid))

    def test_a_spawn_lands_on_an_extension_of_the_launch_cores(self):
        parent = self.launch()
        launch, = parent.json("allot.list")["allocations"]
        self.assertEqual(parent.allocate(EXTEND, {ID: launch["id"], CPUS: 1})[0], SUCCESS)
        self.assertEqual(parent.spawn(1), SUCCESS)
        self.assertTrue(os.sched_getaffinity(parent.pid).isdisjoint(
            os.sched_getaffinity(self.probes(1)[0].pid)))

    def test_auto_refuses_more_workers_than_its_own_ranks_leave_room_for(self):
        parent = self.launch("--auto")
        self.assertNotEqual(parent.spawn(len(cores())), SUCCESS)
        self.assertIn("can never fit beside the cores that its own job runs on",
                      parent.query(STATUS, {NAME: "allot.spawn"})[1][STATUS])

    def test_the_guides_example(self):
        guide = (SOURCE / "docs/mpi.md").read_text()
        self.write("grow.c", re.search(r"```c\n(.*?)```", guide, re.DOTALL)[1])
        output = self.run_to_end(*self.wrap(), *MPIRUN, self.example("grow", self.folder))
        self.assertEqual(output, "a worker runs on a granted core\n")
        subprocess.run("mpicc -fsyntax-only -x c++ -DOMPI_SKIP_MPICXX $(pkg-config --cflags pmix) "
                       "grow.c", shell=True, cwd=self.folder, check=True)

    def test_the_example_grows_and_shrinks(self):
        count = min(len(cores()) - 1, 3)
        output = self.run_to_end(*self.wrap(), *MPIRUN, self.example("elastic"), count, ROUNDS)
        self.assert_apart(output, re.findall(r"ran on \S+:(\S+)", output), count, ROUNDS)
        self.assertEqual(output.count("pi is 3.141592654"), ROUNDS)

    def test_auto_gives_mpi4py_futures_cores_and_takes_them_back(self):
        if not self.is_open_mpi_4():
            return self.check_auto_with_a_probe()
        count = min(len(cores()) - 1, 3)
        output = self.run_to_end(*self.wrap("--auto"), *MPIRUN, "/usr/bin/python3",
                                 SOURCE / "examples/mpi/futures.py", count, 3)
        places = re.findall(r":(\S+)", " ".join(re.findall(r"tasks ran on (.*)", output)))
        self.assertGreaterEqual(len(places), 3)
        self.assert_apart(output, places, 1, len(places))

    def check_auto_with_a_probe(self):
        """Debian's mpi4py is built for Open MPI 4."""
        parent = self.launch("--auto")
        self.assertEqual(parent.spawn(1), SUCCESS)
        child, = self.probes(1)
        self.assert_on_slots(parent, {ID: child.environment()["ALLOT_ID"]}, [child])
        child.close()
        parent.grant({CPUS: len(cores()) - 1})

    def assert_apart(self, output, places, count, rounds):
        """In each round, every worker had a core that neither the leader nor another had."""
        leader, = re.findall(r"leader: runs on \S+:(\S+)", output)
        self.assertEqual(len(places), count * rounds, output)
        for first in range(0, len(places), count):
            used = {frozenset(numbers(cpus)) for cpus in [leader, *places[first:first + count]]}
            self.assertEqual(len(used & cores()), count + 1, output)


class TwoJobs(Spawns):
    def setUp(self):
        super().setUp()
        self.daemon, self.uri = self.allotd()
        self.wrap = [ALLOT, "wrap", "--server", self.uri, "--"]

    def launch(self, *mpirun, **options):
        job = self.start(*self.wrap, *(mpirun or MPIRUN), *self.probe, **options)
        return job, self.probes(1)[0]

    def test_they_get_different_cores_and_are_warned_when_there_are_none(self):
        tool = self.tool(self.uri)
        ranks = [self.launch()[1] for _ in range(2)]
        listed = [numbers(slot["cpuset"]) for held in tool.json("allot.list")["allocations"]
                  for slot in tool.json("allot.slots", {ID: held["id"]})]
        self.assertEqual(listed, [os.sched_getaffinity(rank.pid) for rank in ranks])
        self.assertNotEqual(*listed)
        if len(cores()) > 2:
            tool.grant({CPUS: len(cores()) - 2})
        job, _ = self.launch(stderr=subprocess.PIPE)
        self.assertIn("too few free cores", job.stderr.readline())

    def test_a_job_and_its_children_keep_their_cores_across_a_restart(self):
        self.end(self.daemon)
        daemon, _ = self.allotd("--state", "state")
        self.wrap[3] = self.folder / "uri"
        _, parent = self.launch()
        grant = parent.grant({CPUS: len(cores()) - 1, "allot.ephemeral": "true"})
        self.assertEqual(parent.spawn(1), SUCCESS)
        child, = self.probes(1)
        daemon.kill()
        daemon.wait()
        tool = self.tool(self.allotd("--state", "state")[1])
        self.assertEqual(tool.allocate(NEW, {CPUS: 1, **AT_ONCE})[0], BUSY)
        # Only a launcher that has taken its ranks over again is told to end them.
        self.assertEqual(tool.allocate(RELEASE, {ID: grant[ID]})[0], SUCCESS)
        self.assertFalse(is_alive(child.pid))
        self.assertEqual(tool.allocate(NEW, {CPUS: len(cores()), **AT_ONCE})[0], BUSY)

    def test_a_job_releases_one_of_the_cores_that_it_was_launched_on(self):
        self.start(*self.wrap, *MPIRUN[:-1], 2, *self.probe)
        first, _ = self.probes(2)
        status, rest = first.allocate(RELEASE, {NODES: HOST, CPU_LIST: 1})
        self.assertEqual((status, rest[CPU_LIST]), (SUCCESS, "0"))
        self.tool(self.uri).grant({NODES: HOST, CPU_LIST: 1, **AT_ONCE})

    def test_a_job_that_names_its_cores_stays_on_them(self):
        self.tool(self.uri).grant({NODES: HOST, CPU_LIST: 0})
        self.write("ranks", f"rank 0={HOST} slot=0\n")
        mapping = (["--rankfile", "ranks"] if self.is_open_mpi_4()
                   else ["--map-by", "rankfile:file=ranks"])
        _, rank = self.launch("mpirun", "-n", 1, *mapping)
        self.assertEqual(os.sched_getaffinity(rank.pid), min(cores(), key=min))

    def test_a_killed_driver_takes_its_children_with_it_before_others_get_the_cores(self):
        for victim in "driver", "mpirun":
            with self.subTest(victim):
                (self.folder / "detached").unlink(missing_ok=True)
                job, driver = self.launch(stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
                driver.grant({CPUS: len(cores()) - 1, "allot.ephemeral": "true"})
                self.assertEqual(driver.spawn(1, "sh=" + DETACH.format(self.folder)), SUCCESS)
                pids = [self.probes(1)[0].pid, self.detached()]
                tool = self.tool(self.uri)
                tool.ask(NEW, {CPUS: len(cores())})
                os.kill(driver.pid if victim == "driver" else job.pid, signal.SIGKILL)
                status, grant = tool.answer()
                self.assertEqual((status, list(filter(is_alive, pids))), (SUCCESS, []))
                tool.allocate(RELEASE, {ID: grant[ID]})
                driver.close()


@unittest.skipIf(network.lacking(), f"needs {network.lacking()}")
class ThreeHosts(OnThreeHosts, Spawns):
    def setUp(self):
        super().setUp()
        self.cluster = self.describe("cores: 2, gpus: 2")

    def serve(self):
        _, self.uri = self.listening_allotd()
        return [ALLOT, "wrap", "--server", self.uri, "--"]

    def test_children_get_their_slots_on_every_host_from_a_parent_on_any(self):
        self.start(*self.serve(), "mpirun", "--host", "n0,n1,n2", "--bind-to", "core", "-n", 2,
                   *self.probe)
        for parent in self.probes(2):
            grant = parent.grant({"pmix.num.slots": 4, "allot.gpus": 1})
            self.assertEqual(parent.spawn(4), SUCCESS)
            children = self.probes(4)
            self.assertEqual({child.host for child in children}, {"n0", "n1", "n2"})
            self.assert_on_slots(parent, grant, children)
            self.leave(parent, grant, children)

    def test_each_program_of_a_spawn_gets_the_slots_of_its_label(self):
        self.start(*self.serve(), "mpirun", "--host", "n0,n1,n2", *MPIRUN[1:], *self.probe)
        parent, = self.probes(1)
        grant = parent.grant({"pmix.num.slots": 2, "allot.label": "gpu", "allot.gpus": 2})
        parent.allocate(EXTEND, {ID: grant[ID], "pmix.num.slots": 1, "allot.label": "io"})
        self.assertEqual(parent.spawn(1, f"ALLOT_SPAWN={grant[ID]}:io",
                                      2, f"ALLOT_SPAWN={grant[ID]}:gpu"), SUCCESS)
        children = self.probes(3)
        self.assert_on_slots(parent, grant, children[:1], "io")
        self.assert_on_slots(parent, grant, children[1:], "gpu")

    new_hosts = ["n1", "n2"]

    def check_new_hosts(self, wrap):
        """Each child is on a host that mpirun did not start with, and is killed by a release."""
        self.start(*wrap, *MPIRUN, *self.probe)
        parent, = self.probes(1)
        for round_, host in enumerate(self.new_hosts):
            grant = parent.grant({NODES: host, CPU_LIST: 1})
            self.assertEqual(
                parent.spawn(f"{ID}={grant[ID]}", 1, "sh=" + DETACH.format(self.folder)), SUCCESS)
            child, = self.probes(1)
            self.assert_on_slots(parent, grant, [child])
            if round_ < len(self.new_hosts) - 1:
                self.leave(parent, grant, [child])
        pids = [child.pid, self.detached()]
        self.assertEqual(parent.allocate(RELEASE, {ID: grant[ID]})[0], SUCCESS)
        self.assertEqual(list(filter(is_alive, pids)), [])

    def test_new_hosts_with_an_allotd(self):
        self.check_new_hosts(self.serve())

    def test_new_hosts_with_the_plugin_inside_mpirun(self):
        self.check_new_hosts([ALLOT, "wrap", "--cluster", self.cluster, "--"])

    def test_the_elastic_example_spreads_over_new_hosts(self):
        output = self.run_to_end(*self.serve(), *MPIRUN, self.example("elastic"), 5, 2)
        self.assert_spread(output, 2)

    def assert_spread(self, output, rounds):
        self.assertCountEqual(re.findall(r"ran on (\S+)", output),
                              rounds * ["n0:1", "n1:0", "n1:1", "n2:0", "n2:1"])
        self.assertEqual(output.count("pi is 3.141592654"), rounds)

    def test_the_malleable_example_shrinks_regrows_and_counts_right(self):
        job = self.start(*self.serve(), *MPIRUN, self.example("malleable"), "1-2",
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.assertCountEqual([job.stdout.readline() for _ in range(2)],
                              ["n1 joined\n", "n2 joined\n"])
        rival = self.tool(self.uri)
        for _ in range(2):
            grant = rival.grant({"pmix.alloc.nnodes": 1})
            self.assertEqual(job.stdout.readline(), f"{grant[NODES]} left\n")
            rival.allocate(RELEASE, {ID: grant[ID]})
            self.assertEqual(job.stdout.readline(), f"{grant[NODES]} joined\n")
        output, _ = job.communicate("\n")
        count, limit = map(int, re.search(r"(\d+) primes below (\d+)", output).groups())
        composites = {multiple for factor in range(2, math.isqrt(limit) + 1)
                      for multiple in range(factor * factor, limit, factor)}
        self.assertEqual((job.returncode, count), (0, limit - 2 - len(composites)))


if __name__ == "__main__":
    main(lacks_mpi())
