#!/usr/bin/python3
"""Nested instances: `allot run --parent` borrows the nodes of an allotd."""

import json
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "launchers"))
import support  # noqa: E402
from support import ALLOT, CPUS, ID, NEW, NODES, RELEASE, until  # noqa: E402

COUNT = "pmix.alloc.nnodes"
CLUSTER = """{version: 1, nodes: [{hosts: "n[0-2]", synthetic: "package:2 core:2 pu:2"},
                                  {hosts: g0, cores: 4, gpus: 2}]}"""


class Nested(support.Case):
    def setUp(self):
        super().setUp()
        self.parent, self.uri = self.allotd("--quiet", "--cluster", self.write("c.yaml", CLUSTER))

    def child(self, *options):
        process = self.start(ALLOT, "run", "--parent", self.uri, *options, "--", *self.probe)
        return process, self.probes(1)[0]

    def at_parent(self):
        return json.loads(self.run_to_end(ALLOT, "status", "--json"))

    def lent(self):
        return [held["nodes"] for held in self.at_parent()["allocations"]]

    def test_nodes_come_with_their_topology_and_go_back_one_at_a_time(self):
        _, child = self.child("--linger", "0")
        self.assertEqual(child.json("allot.inventory"), [])
        grant = child.grant({COUNT: 2, "allot.requires": "gpus=0"})
        self.assertEqual(self.lent(), ["n[0-1]"])
        self.assertEqual(child.json("allot.inventory")[0]["each"]["threads"], 8)
        self.assertEqual(child.grant({"allot.gpus": 2})[NODES], "g0")
        child.allocate(RELEASE, {ID: grant[ID], NODES: "n0"})
        until(lambda: self.lent() == ["n1", "g0"])

    def test_grow_limits_what_is_borrowed(self):
        _, child = self.child("--grow", "2")
        self.assertNotEqual(child.allocate(NEW, {CPUS: 9})[0], support.SUCCESS)
        self.assertEqual(self.lent(), [])
        self.assertEqual(len(child.grant({CPUS: 8})[NODES].split(",")), 2)

    def test_a_request_waits_at_the_parent_and_is_withdrawn(self):
        self.run_to_end(ALLOT, "alloc", "-N4")
        _, child = self.child()
        child.ask(NEW, {COUNT: 1, "pmix.timeout": 2})
        until(lambda: self.at_parent()["waiting"])
        self.assertNotEqual(child.answer()[0], support.SUCCESS)
        until(lambda: not self.at_parent()["waiting"])

    def test_a_killed_child_leaves_nothing_held(self):
        process, child = self.child()
        child.grant({COUNT: 3})
        process.kill()
        until(lambda: not self.lent())

    def test_nodes_leave_with_the_parent_or_at_its_time_limit(self):
        _, child = self.child("--parent-option", "pmix.alloc.time=2s", "--grow", "1")
        child.grant({COUNT: 1})
        until(lambda: not child.json("allot.inventory"))
        _, child = self.child()
        child.grant({COUNT: 1})
        self.parent.kill()
        until(lambda: not child.json("allot.inventory"))

    def test_bad_options_are_refused(self):
        for options, code, message in [
                ("--grow 2", 2, "--grow needs a Slurm job"),
                ("--linger 5", 2, "need --grow or --parent"),
                ("--parent uri --grow 0", 2, "--grow must be from 1"),
                ("--parent uri --linger soon", 2, "--linger: "),
                ("--parent uri --parent-option=--qos=x", 2, "takes an attribute"),
                ("--parent absent", 1, "absent")]:
            with self.subTest(options):
                self.assertIn(message, self.run_to_end(ALLOT, "run", *options.split(), "--", "true",
                                                       code=code))


if __name__ == "__main__":
    support.main()
