#!/usr/bin/python3 -B
"""allotd as the scheduler of the PRRTE on the PATH, which must be 5 or later.

ALLOT_ELASTIC may name a folder that holds PRRTE's own clients: `elastic` and
`elastic-coordination`, and the `elastic` of its examples as `elastic-example`.
"""

import os
import re
import subprocess
import unittest
from pathlib import Path

import network
from hosts import CORES, OnThreeHosts
from support import (CPUS, EXTEND, ID, NEW, NODES, NOT_SUPPORTED, PATIENCE, RELEASE, ALLOT,
                     SUCCESS, lacks, main, until)

ANYWHERE = ["--host", "n0", "--map-by", ":oversubscribe", "-n", 1]
CLIENTS = os.environ.get("ALLOT_ELASTIC")
TIME = "pmix.alloc.time"
ALREADY_DONE = -157


def lacks_prrte5():
    if lacks("prte"):
        return "PRRTE 5"
    version = subprocess.run(["prte", "--version"], capture_output=True, text=True).stdout
    return None if int(re.search(r"(\d+)\.\d+\.", version)[1]) >= 5 else "PRRTE 5"


class Attached(OnThreeHosts):
    """The DVM starts on n0, and allotd has n1 and n2 to give."""

    def setUp(self):
        super().setUp()
        self.prun = self.dvm("--prtemca", "ras_pmix_nspace", "allotd",
                             "--prtemca", "prte_elastic_mode", 1)
        cluster = self.write("two.yaml", f"version: 1\nnodes: {{hosts: 'n[1-2]', cores: {CORES}}}")
        _, self.uri = self.allotd("--attach", "dvm", "--cluster", cluster, "--grace", 1)
        self.books = self.tool(self.uri)

    def rank(self):
        self.start(*self.prun, *ANYWHERE, *self.probe)
        return self.probes(1)[0]

    def held(self):
        return [allocation["nodes"] for allocation in self.books.json("allot.list")["allocations"]]

    def running(self, program):
        """The hosts on which the kernel has a process of that name."""
        spaces = set()
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if (process / "comm").read_text().strip() == program:
                    spaces.add((process / "ns/uts").readlink())
            except OSError:
                pass
        return [host for host in self.network.hosts
                if Path(f"/proc/{self.network.holders[host].pid}/ns/uts").readlink() in spaces]

    def expect(self, held, daemons):
        until(lambda: self.held() == held and self.running("prted") == daemons)
        # A job starts only once the DVM has settled, and PRRTE mishandles changes that overlap.
        self.run_to_end(*self.prun, *ANYWHERE, "true")


class Ranks(Attached):
    def test_a_granted_node_has_a_slot_for_each_core(self):
        on_n1 = ["--host", f"n1:{CORES}", "--bind-to", "none", "-n", CORES, "hostname"]
        self.assertNotEqual(self.start(*self.prun, *on_n1, stderr=subprocess.DEVNULL).wait(), 0)
        rank = self.rank()
        grant = rank.grant({NODES: "n1"})
        self.expect(["n1"], ["n1"])
        output = self.run_to_end(*self.prun, "--alloc-id", grant[ID], *on_n1[2:])
        self.assertEqual(output, "n1\n" * CORES)

    def test_nodes_are_added_and_released_one_by_one(self):
        rank = self.rank()
        own = {ID: rank.grant({NODES: "n1"})[ID]}
        self.expect(["n1"], ["n1"])
        self.assertEqual(rank.allocate(EXTEND, {**own, "pmix.alloc.nnodes": 1})[0], SUCCESS)
        self.expect(["n[1-2]"], ["n1", "n2"])
        for unsafe in {CPUS: 1}, {**own, NODES: "n1"}:
            self.assertEqual(rank.allocate(RELEASE, unsafe)[0], NOT_SUPPORTED)
        self.assertEqual(rank.allocate(RELEASE, {NODES: "n1"})[0], SUCCESS)
        self.expect(["n2"], ["n2"])
        self.assertEqual(rank.allocate(RELEASE, {**own, "pmix.alloc.reqid": "last"})[0], SUCCESS)
        self.expect([], [])

    def test_an_expired_session_is_terminated(self):
        rank = self.rank()
        grant = rank.grant({NODES: "n1", TIME: 5})
        job = self.start(*self.prun, "--alloc-id", grant[ID], "-n", 1, "sleep", 1000)
        until(lambda: self.running("sleep") == ["n1"])
        job.wait(PATIENCE)
        self.expect([], [])
        self.assertEqual(self.running("sleep"), [])
        self.assertEqual(self.run_to_end(*self.prun, "-n", 1, "hostname"), "n0\n")

    def test_a_waiter_runs_on_the_node_that_another_gave_up(self):
        holder, waiter = self.rank(), self.rank()
        own = holder.grant({NODES: "n1"})[ID]
        for by_id in True, False, True:
            self.expect(["n1"], ["n1"])
            waiter.ask(NEW, {NODES: "n1"})
            until(lambda: self.books.json("allot.list")["waiting"])
            part = {ID: own} if by_id else {NODES: "n1"}
            self.assertIn(holder.allocate(RELEASE, part)[0], (SUCCESS, ALREADY_DONE))
            own = waiter.answer()[1][ID]
            output = self.run_to_end(*self.prun, "--alloc-id", own, "-n", 1, "hostname")
            self.assertEqual(output, "n1\n")
            holder, waiter = waiter, holder

    def test_a_waiter_runs_on_the_node_of_an_expired_session(self):
        rank = self.rank()
        rank.grant({NODES: "n1", TIME: 2})
        own = rank.grant({NODES: "n1"})[ID]
        output = self.run_to_end(*self.prun, "--alloc-id", own, "-n", 1, "hostname")
        self.assertEqual(output, "n1\n")

    def test_a_preempted_session_is_terminated_and_the_waiter_runs_on_its_node(self):
        holder, waiter = self.rank(), self.rank()
        grant = holder.grant({NODES: "n1", "pmix.alloc.preempt": "true", "allot.priority": -1})
        job = self.start(*self.prun, "--alloc-id", grant[ID], "-n", 1, "sleep", 1000)
        until(lambda: self.running("sleep") == ["n1"])
        own = waiter.grant({NODES: "n1"})[ID]
        self.assertEqual(self.running("sleep"), [])
        job.wait(PATIENCE)
        output = self.run_to_end(*self.prun, "--alloc-id", own, "-n", 1, "hostname")
        self.assertEqual(output, "n1\n")

    def test_an_elastic_allocation_loses_the_daemon_of_the_node_that_is_taken(self):
        self.rank().grant({"pmix.alloc.nnodes": "1-2", "allot.elastic": "true"})
        self.expect(["n[1-2]"], ["n1", "n2"])
        self.assertEqual(self.books.grant({"pmix.alloc.nnodes": 1})[NODES], "n2")
        self.expect(["n1", "n2"], ["n1"])

    def test_shared_nodes_serve_any_job_until_the_operator_takes_them(self):
        self.rank().grant({NODES: "n1,n2", "pmix.alloc.share": "true"})
        self.expect(["n[1-2]"], ["n1", "n2"])
        self.assertEqual(self.run_to_end(*self.prun, "--host", "n2", "-n", 1, "hostname"), "n2\n")
        self.run_to_end(ALLOT, "release", 1, "-w", "n2", "--server", self.uri)
        self.expect(["n1"], ["n1"])
        self.assertEqual(self.run_to_end(*self.prun, "--host", "n1", "-n", 1, "hostname"), "n1\n")

    def test_an_ephemeral_allocation_ends_with_its_job(self):
        rank = self.rank()
        rank.grant({NODES: "n1", "pmix.alloc.inhrt": 1})
        self.expect(["n1"], ["n1"])
        rank.close()
        self.expect([], [])

    def test_a_warning_reaches_the_rank(self):
        rank = self.rank()
        rank.grant({NODES: "n1", TIME: 1000, "pmix.alloc.wtmo": 999})
        rank.send("event")
        code, details = rank.answer()
        self.assertEqual((code, details[ID]), (-194, "1"))

    def test_what_prrte_could_not_follow_is_refused(self):
        refused = self.rank().allocate(NEW, {NODES: "n1", "pmix.alloc.notwait": "true"})
        self.assertEqual((refused[0], self.held()), (NOT_SUPPORTED, []))


@unittest.skipUnless(CLIENTS, "needs ALLOT_ELASTIC")
class Clients(Attached):
    def elastic(self, *words, server=None):
        uri = server or (self.folder / "dvm").read_text().splitlines()[0]
        client = self.start(f"{CLIENTS}/elastic", *words, env={"PRTE_DVM_URI": uri},
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        output, _ = client.communicate(timeout=2 * PATIENCE)
        self.assertIn("SUCCESS: the DVM now reflects", output)
        self.assertEqual(client.returncode, 0, output)
        return output

    def test_elastic_grows_and_shrinks_the_dvm(self):
        self.assertIn("SPAWNED", self.elastic("grow", "n1", "--", "true"))
        self.expect(["n1"], ["n1"])
        self.elastic("shrink", "n1")
        self.expect([], [])
        self.elastic("extend", 2)
        self.expect(["n[1-2]"], ["n1", "n2"])
        self.elastic("release", 1)
        self.expect(["n1"], ["n1"])
        whole_id = re.search(r"ALLOC_ID (\S+)", self.elastic("new", 1, "--req-id", "more"))[1]
        self.elastic("release-id", whole_id)
        self.expect(["n1"], ["n1"])

    def test_the_example_client_grows_and_shrinks_the_dvm(self):
        for change, nodes in ("grow", ["n1"]), ("shrink", []):
            client = self.start(f"{CLIENTS}/elastic-example", change, "n1", stderr=subprocess.PIPE)
            self.assertIn("SUCCESS: the DVM now reflects", client.communicate()[1])
            self.expect(nodes, nodes)

    def test_elastic_cancels_a_request(self):
        self.books.grant({NODES: "n1"})
        dvm = {"PRTE_DVM_URI": (self.folder / "dvm").read_text().splitlines()[0]}
        waiter = self.start(f"{CLIENTS}/elastic", "grow", "n1", "--req-id", "late", env=dvm)
        until(lambda: self.books.json("allot.list")["waiting"])
        self.run_to_end(f"{CLIENTS}/elastic", "cancel", "late", env=dvm)
        self.assertEqual(waiter.wait(PATIENCE), 1)

    def test_elastic_needs_no_dvm(self):
        self.elastic("grow", "n1,n2", server=self.uri)
        self.elastic("shrink", "n1", server=self.uri)
        self.assertEqual(self.held(), ["n2"])

    def test_elastic_coordination_verifies_each_change(self):
        # It insists on a Slurm job that PRRTE has as an allocation, and any will do.
        job = self.rank().grant({NODES: "n1"})[ID]
        self.expect(["n1"], ["n1"])
        self.write("squeue", "#!/bin/sh\n").chmod(0o755)
        script = ("mkfifo commands; exec \"$@\" sh -c 'PATH=. \"$0\" < commands > output 2>&1' "
                  f"{CLIENTS}/elastic-coordination")
        self.start("sh", "-c", script, "sh", *self.prun, *ANYWHERE,
                   "-x", f"SLURM_JOB_ID={job}")
        until((self.folder / "commands").exists)
        with open(self.folder / "commands", "w", buffering=1) as commands:
            def verify(command):
                def verdicts():
                    return re.findall(r"VERIFY .*: (\w+) .(?!squeue|ob )", output.read_text())

                before = len(verdicts())
                print(command, file=commands)
                self.assertEqual(until(lambda: verdicts()[before:])[0], "PASS", output.read_text())

            output = self.folder / "output"
            until(output.exists)
            verify("extend count 1")
            verify("shrink count 1")
            verify("extend list n2")
            verify("shrink list n2")
            verify("extend count 1")
            verify("shrink alloc " + re.findall(r"pmix.alloc.id = (\S+)", output.read_text())[-1])
        self.expect(["n1"], ["n1"])


main(lacks_prrte5(), network.lacking(), optional=True)
