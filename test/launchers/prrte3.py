#!/usr/bin/python3 -B
"""allotd as the scheduler of the PRRTE 3 in ALLOT_OMPI5, and that PRRTE under `allot wrap`."""

import os

import network
from hosts import OnThreeHosts
from support import (ALLOT, AT_ONCE, BUSY, CPUS, ID, NAME, NEW, NODES, RELEASE, STATUS, SUCCESS,
                     lacks_mpi, main, until, use_ompi5)

CLUSTER = "version: 1\nnodes: {hosts: 'far[0-1]', cores: 8}\n"


class Attached(OnThreeHosts):
    def test_ranks_and_tools_share_one_allotd(self):
        prun = self.dvm()
        _, uri = self.allotd("--attach", "dvm", "--cluster", self.write("cluster.yaml", CLUSTER),
                             env={"LD_LIBRARY_PATH": f"{os.environ['ALLOT_OMPI5']}/lib"})
        self.start(*prun, "-n", 2, *self.probe)
        holder, waiter = self.probes(2)
        grant = holder.grant({"pmix.alloc.nnodes": 2})
        self.assertEqual(grant[NODES], "far0,far1")
        tool = self.tool(uri)
        for asker in waiter, tool:
            self.assertEqual(asker.allocate(NEW, {CPUS: 1, **AT_ONCE})[0], BUSY)

        waiter.ask(NEW, {CPUS: 1, NAME: "next"})
        until(lambda: tool.query(STATUS, {NAME: "next"})[1].get(STATUS, "").startswith("pending"))
        self.assertEqual(holder.allocate(RELEASE, {ID: grant[ID]})[0], SUCCESS)
        self.assertEqual(waiter.answer()[1][NAME], "next")


class Wrapped(OnThreeHosts):
    def test_the_jobs_of_a_dvm_are_answered_on_every_host(self):
        _, uri = self.listening_allotd()
        prun = self.dvm("--host", "n0,n1,n2", wrap=[ALLOT, "wrap", "--server", uri, "--"])
        self.assertIn("3 hosts", self.run_to_end(ALLOT, "gather", "--", *prun))
        for _ in range(2):
            job = self.start(*prun, "--bind-to", "none", "-n", 3, *self.probe)
            ranks = self.probes(3)
            for rank in ranks:
                rank.ask(NEW, {"pmix.alloc.nnodes": 1, "allot.ephemeral": "true"})
            self.assertCountEqual([rank.answer()[1][NODES] for rank in ranks], self.network.hosts)
            for rank in ranks:
                rank.close()
            self.assertEqual(job.wait(), 0)


main(use_ompi5(), lacks_mpi(), network.lacking())
