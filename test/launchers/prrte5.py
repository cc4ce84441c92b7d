#!/usr/bin/python3 -B
"""A grant grows the DVM of the PRRTE on the PATH, which must be 5 or later."""

import re
import subprocess

import network
from hosts import OnThreeHosts
from support import CPUS, ID, NEW, NODES, NOT_SUPPORTED, RELEASE, SUCCESS, lacks, main


def lacks_prrte5():
    if lacks("prte"):
        return "PRRTE 5"
    version = subprocess.run(["prte", "--version"], capture_output=True, text=True).stdout
    return None if int(re.search(r"(\d+)\.\d+\.", version)[1]) >= 5 else "PRRTE 5"


class Growing(OnThreeHosts):
    def test_a_process_runs_on_the_granted_node(self):
        prun = self.dvm("--prtemca", "ras_pmix_nspace", "allotd",
                        "--prtemca", "prte_elastic_mode", 1)
        _, uri = self.allotd("--attach", "dvm", "--cluster", self.cluster)
        on_n1 = ["--host", "n1", "-n", 1, "hostname"]
        refused = self.start(*prun, *on_n1, stderr=subprocess.DEVNULL)
        self.assertNotEqual(refused.wait(), 0)

        self.start(*prun, "-n", 1, *self.probe)
        rank, = self.probes(1)
        status, grant = rank.allocate(NEW, {NODES: "n1"})
        self.assertEqual(status, SUCCESS)
        tool = self.tool(uri)
        held, = tool.json("allot.list")["allocations"]
        self.assertEqual(held["nodes"], "n1")
        self.assertEqual(self.run_to_end(*prun, "--alloc-id", grant[ID], *on_n1), "n1\n")

        self.assertEqual(rank.allocate(RELEASE, {ID: grant[ID], CPUS: 1})[0], NOT_SUPPORTED)
        self.assertEqual(rank.allocate(RELEASE, {ID: grant[ID]})[0], SUCCESS)
        self.assertEqual(tool.json("allot.list")["allocations"], [])


main(lacks_prrte5(), network.lacking(), optional=True)
