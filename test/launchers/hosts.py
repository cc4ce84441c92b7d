#!/usr/bin/python3 -B
"""One job on three hosts, answered by one allotd, under the mpirun on the PATH."""

import os
import re
import time

import network
from support import (ALLOT, AT_ONCE, BUILD, BUSY, CPU_LIST, CPUS, ID, NAME, NEW, NO_PERMISSIONS,
                     NODES, RELEASE, SOURCE, STATUS, SUCCESS, UNREACH, Case, cores, lacks_mpi,
                     main, numbers, until)

CORES = 16


class OnThreeHosts(Case):
    def setUp(self):
        super().setUp()
        self.network = network.Network(self.folder, 3)
        self.addCleanup(self.network.close)
        self.prefix = self.network.on("n0")
        self.environment.update(OMPI_MCA_plm_rsh_agent=str(self.network.agent),
                                PRTE_MCA_plm_ssh_agent=str(self.network.agent),
                                OMPI_MCA_btl_tcp_if_include="eth0")
        self.cluster = self.describe(f"cores: {CORES}")

    def listening_allotd(self):
        """What is started afterwards has the secret that the daemon has made."""
        started = self.allotd("--cluster", self.cluster, "--listen", "eth0")
        self.environment["ALLOT_SECRET"] = str(self.folder / "runtime/secret")
        return started

    def describe(self, hardware):
        return self.write("cluster.yaml", f"version: 1\nnodes: {{hosts: 'n[0-2]', {hardware}}}\n")


class Hosts(OnThreeHosts):
    def serve(self):
        self.daemon, self.uri = self.listening_allotd()

    def mpirun(self, *options):
        return [ALLOT, "wrap", "--server", self.uri, *options, "--", "mpirun", "--host", "n0,n1,n2"]

    def launch(self, *options):
        """A rank on each host, bound to its core 0."""
        self.serve()
        self.start(*self.mpirun(*options), "--bind-to", "core", "-n", 3, *self.probe)
        return self.probes(3)

    def await_state(self, asker, name, state):
        until(lambda: asker.query(STATUS, {NAME: name})[1].get(STATUS, "").startswith(state))

    def test_concurrent_requests_get_each_free_core_once(self):
        ranks = self.launch()
        granted = []
        for _ in range(CORES - 1):
            for rank in ranks:
                rank.ask(NEW, {CPUS: 1, **AT_ONCE})
            granted += [rank.answer()[1] for rank in ranks]
        self.assertCountEqual([(grant[NODES], int(grant[CPU_LIST])) for grant in granted],
                              [(f"n{host}", core) for host in range(3) for core in range(1, CORES)])
        for rank in ranks:
            self.assertEqual(rank.allocate(NEW, {CPUS: 1, **AT_ONCE})[0], BUSY)

    def test_a_job_is_one_owner_on_all_its_hosts(self):
        ranks = self.launch()
        number = ranks[1].grant({CPUS: 1})[ID].split(".")[0]
        self.assertEqual(self.tool(self.uri).allocate(RELEASE, {ID: number})[0], NO_PERMISSIONS)
        self.assertEqual(ranks[2].allocate(RELEASE, {ID: number})[0], SUCCESS)

    def test_callers_get_an_error_when_allotd_dies(self):
        ranks = self.launch()
        ranks[0].grant({CPUS: 3 * (CORES - 1)})
        for rank in ranks[1:]:
            rank.ask(NEW, {CPUS: 1, NAME: f"w{rank.rank}"})
            self.await_state(ranks[0], f"w{rank.rank}", "pending")
        self.daemon.kill()
        for rank in ranks[1:]:
            self.assertEqual(rank.answer()[0], UNREACH)
        for rank in ranks:
            self.assertEqual(rank.allocate(NEW, {CPUS: 1})[0], UNREACH)

    def test_a_host_that_is_cut_off_gets_an_error_and_its_late_grant_is_given_back(self):
        first, _, last = self.launch("--timeout", 3)
        everything = first.grant({CPUS: 3 * (CORES - 1)})
        last.ask(NEW, {CPUS: 1, NAME: "late"})
        time.sleep(4)  # a long wait alone is no failure
        self.network.plug("n2", False)
        self.await_state(first, "late", "pending")
        self.assertEqual(last.answer()[0], UNREACH)
        self.assertEqual(first.allocate(RELEASE, {ID: everything[ID]})[0], SUCCESS)
        self.network.plug("n2", True)
        self.await_state(first, "late", "released")
        until(lambda: last.allocate(NEW, {CPUS: 3 * (CORES - 1), **AT_ONCE})[0] == SUCCESS)

    def test_gather_describes_every_host(self):
        self.assertIn("3 hosts", self.run_to_end(ALLOT, "gather", "-o", "all.json", "--",
                                                 "mpirun", "--host", "n0,n1,n2"))
        self.cluster = self.folder / "all.json"
        self.serve()
        self.assertEqual(self.tool(self.uri).grant({CPUS: 3 * len(cores())})[NODES], "n0,n1,n2")

    def test_mixed_slots_are_launched_on_every_host(self):
        self.cluster = self.describe(f"cores: {len(cores())}, gpus: 1")
        self.serve()
        output = self.run_to_end("sh", SOURCE / "examples/mpi/mixed-slots.sh", 3, 1,
                                 self.example("placement"),
                                 env={"PATH": f"{BUILD}:{os.environ['PATH']}"})
        ranks = re.findall(r"node=(\S+) cpus=(\S+) gpus=(\S*)", output)
        self.assertEqual([(node, gpus) for node, _, gpus in ranks],
                         [(node, gpus) for node in self.network.hosts for gpus in ("0", "")])
        for (_, one, _), (_, rest, _) in zip(ranks[::2], ranks[1::2]):
            self.assertIn(numbers(one), cores())
            self.assertEqual(numbers(rest), os.sched_getaffinity(0) - numbers(one))


if __name__ == "__main__":
    main(lacks_mpi(), network.lacking())
