#!/usr/bin/python3 -B
"""OpenPMIx's own programs and library, as they are on the PATH, against allotd.

Each class needs a release in which its program works; docs/prrte.md says which those are.
"""

import re
import subprocess
import sys
import time
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "launchers"))
from support import ALLOT, RELEASE, Case, lacks, main, until  # noqa: E402

CLUSTER = """
version: 1
nodes:
  - {hosts: 'n[0-2]', cores: 4, gpus: 2, memory: 16 GB, nics: {fabric: infiniband}}
  - {hosts: r0, cores: 4, properties: [image=rocky9]}
queues: {batch: {default: true}, debug: {}}
"""

# PMIx_Resource_block has no tool, so this calls it. It defines a block of 2 cores and a GPU.
DEFINE_BLOCK = """
import ctypes, os, sys
pmix = ctypes.CDLL("libpmix.so.2")
me, server = ctypes.create_string_buffer(1024), ctypes.create_string_buffer(1024)
pmix.PMIx_Info_load(server, b"pmix.srvr.uri", sys.argv[1].encode(), 3)
assert pmix.PMIx_tool_init(me, server, ctypes.c_size_t(1)) == 0
units = (ctypes.c_uint64 * 4)(0x80, 2, 0x02, 1)
os._exit(-pmix.PMIx_Resource_block(1, b"pair", units, ctypes.c_size_t(2), None, ctypes.c_size_t(0)))
"""


def major_version():
    """The major version of the PMIx on the PATH, or 0."""
    if lacks("pmix_info"):
        return 0
    text = subprocess.run(["pmix_info"], capture_output=True, text=True).stdout
    return int(re.search(r"PMI[Xx]: (\d+)\.", text)[1])


MAJOR = major_version()


class Served(Case):
    def setUp(self):
        super().setUp()
        _, self.uri = self.allotd("--cluster", self.write("cluster.yaml", CLUSTER), "--quiet")
        self.books = self.tool(self.uri)

    def upstream(self, program, *words):
        process = self.start(program, "--uri", self.uri, *words,
                             stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return process.communicate(timeout=60)[0]

    def listed(self, member, part="allocations"):
        return [entry[member] for entry in self.books.json("allot.list")[part]]


@unittest.skipIf(MAJOR < 5, "needs PMIx 5")
class Palloc(Served):
    def palloc(self, *words):
        output = self.upstream("palloc", *words)
        self.assertIn("granted", output)
        return output

    def test_nodes_are_chosen(self):
        self.palloc("--nodes", 1, "--exclude", "n0,r0", "--queue", "debug", "--request-id", "a",
                    "--wait-all-nodes", "--no-shell", "--uid", 4711, "--gid", 4711)
        self.palloc("--nodelist", "n2")
        self.palloc("--nodes", 1, "--image", "rocky9")
        self.assertEqual(self.listed("nodes"), ["n1", "n2", "r0"])
        self.assertEqual((self.listed("queue")[0], self.listed("name")[0]), ("debug", "a"))
        self.assertNotIn(4711, self.listed("uid"))

    def test_time_and_begin(self):
        asked = time.time()
        self.palloc("--nodes", 1, "--time", "1:00:00", "--begin", "now+2seconds")
        start, = self.listed("start")
        self.assertGreaterEqual(start, int(asked) + 2)
        self.assertEqual(self.listed("end"), [start + 3600])

    def test_dependency(self):
        self.palloc("--nodes", 1)
        second = self.start("palloc", "--uri", self.uri, "--nodes", 1, "--dependency", 1)
        until(lambda: self.listed("id", "waiting") == [2])
        self.run_to_end(ALLOT, "release", 1)
        second.wait(60)
        self.assertEqual(self.listed("id"), [2])

    def test_extend_and_shrink_by_request_id(self):
        self.palloc("--nodes", 1, "--request-id", "a")
        self.palloc("--extend", "--nodes", 2, "--request-id", "a")
        self.assertEqual(self.listed("node_count"), [3])
        self.palloc("--shrink", "--nodes", 1, "--request-id", "a")
        self.assertEqual(self.listed("node_count"), [2])

    @unittest.skipIf(MAJOR < 7, "needs PMIx 7")
    def test_extend_and_shrink_by_whole_id(self):
        whole_id = self.run_to_end(ALLOT, "alloc", "-N", 1).strip()
        self.palloc(f"--extend={whole_id}", "--nodes", 2)
        self.palloc(f"--shrink={whole_id}", "--nodes", 1)
        self.assertEqual(self.listed("node_count"), [2])

    @unittest.skipIf(MAJOR != 5, "needs PMIx 5")
    def test_share(self):
        self.palloc("--nodes", 1, "--share")
        self.assertEqual(self.books.allocate(RELEASE, {"pmix.session.id": 1})[0], 0)

    def test_immediate_with_a_time(self):
        self.palloc("--nodes", 4)
        self.assertIn("TIMEOUT", self.upstream("palloc", "--nodes", 1, "--immediate=0:01"))

    @unittest.skipIf(MAJOR < 7, "needs PMIx 7")
    def test_the_session_is_printed_and_a_signal_passed_over(self):
        self.assertIn("session 1", self.palloc("--nodes", 1, "--signal", "SIGUSR1"))

    @unittest.skipIf(MAJOR < 7, "needs PMIx 7")
    def test_do_not_wait(self):
        self.palloc("--nodes", 4)
        self.upstream("palloc", "--nodes", 1, "--do-not-wait")
        until(lambda: self.listed("id", "waiting") == [2])
        self.run_to_end(ALLOT, "release", 1)
        self.assertEqual(self.listed("id"), [2])


@unittest.skipIf(MAJOR != 5, "needs PMIx 5")
class Pquery(Served):
    def test_answers_are_printed(self):
        self.run_to_end(ALLOT, "alloc", "-w", "n0", "--name", "solver")
        for query, text in {
            "PMIX_QUERY_ALLOC_STATUS[PMIX_SESSION_ID=1]": "granted",
            "PMIX_QUERY_QUEUE_LIST": "debug",
            "PMIX_QUERY_AVAILABLE_SLOTS": "Value: 12",
            "pmix.query.alloc.ids": "Value: 1",
            "pmix.query.alloc.prop[PMIX_ALLOC_ID=1]": "solver",
            "pmix.qry.minau": "PMIX_ALLOC_NUM_CPUS",
            "pmix.qry.resblks": "Value: node",
            "pmix.qry.resdef[pmix.resblkname=gpu]": "gpu=1",
            "PMIX_AVAIL_PHYS_MEMORY[PMIX_HOSTNAME=n0]": str(16 << 30),
            "PMIX_DEVICE_DISTANCES[PMIX_HOSTNAME=n0]": "OSName: gpu1",
            "PMIX_FABRIC_DEVICES[PMIX_HOSTNAME=n0]": "infiniband",
        }.items():
            self.assertIn(text, self.upstream("pquery", query), query)


@unittest.skipIf(MAJOR < 5, "needs PMIx 5")
class Pattrs(Served):
    def test_the_attributes_are_listed(self):
        output = self.upstream("pattrs", "--host", "allocate")
        for name in "PMIX_ALLOC_NUM_NODES", "PMIX_ALLOC_BEGIN", "PMIX_ALLOC_QUEUE":
            self.assertIn(name, output)


@unittest.skipIf(MAJOR < 7, "needs PMIx 7")
class Blocks(Served):
    def test_a_defined_block_is_granted(self):
        self.run_to_end(sys.executable, "-c", DEFINE_BLOCK, self.uri)
        self.books.grant({"pmix.alloc.blk": "pair", "pmix.alloc.nblks": 3})
        self.assertEqual((self.listed("cores"), self.listed("gpus")), ([6], [3]))


main(MAJOR < 5 and "the tools of PMIx 5 or later", optional=True)
