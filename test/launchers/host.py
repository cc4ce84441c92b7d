#!/usr/bin/python3 -B
"""The example host, and the commands that need no launcher."""

import json
import subprocess

from support import ALLOT, AT_ONCE, BUILD, BUSY, ID, NEW, NODES, NOT_SUPPORTED, SUCCESS, Case, main

CLUSTER = "version: 1\nnodes: {hosts: 'n[0-1]', cores: 8, gpus: 2}\n"
MIXED_SLOTS = ("{resources: [{type: node, count: 2, with: ["
               "{type: slot, count: 2, label: gpu, with: [{type: core, count: 1}, "
               "{type: gpu, count: 1}]}, "
               "{type: slot, count: 1, label: rest, with: [{type: core, count: {min: 1}}]}]}]}")


class ExampleHost(Case):
    def setUp(self):
        super().setUp()
        self.host = self.start(BUILD / "examples/host/host", BUILD / ".libs/allot.so",
                               self.write("cluster.yaml", CLUSTER), stdout=subprocess.PIPE)
        self.uri = self.host.stdout.readline().strip()

    def test_it_answers_the_plugins_queries_and_its_own(self):
        tool = self.tool(self.uri)
        grant = tool.grant({"pmix.alloc.nnodes": 1})
        self.assertEqual(tool.json("allot.slots", {ID: grant[ID]})[0]["cpus"], "0-7")
        self.assertEqual(tool.query("example.site"), (SUCCESS, {"example.site": "Exampleton"}))
        self.assertEqual(tool.query("no.such.key")[0], NOT_SUPPORTED)
        self.assertIn("example.site", tool.query("pmix.qry.keys")[1]["pmix.qry.keys"])

    def test_a_tool_that_leaves_frees_its_ephemeral_grant(self):
        holder, waiter = self.tool(self.uri), self.tool(self.uri)
        holder.grant({"pmix.alloc.nnodes": 2, "allot.ephemeral": "true"})
        self.assertEqual(waiter.allocate(NEW, {"pmix.alloc.nnodes": 2, **AT_ONCE})[0], BUSY)
        holder.close()
        self.assertEqual(waiter.grant({"pmix.alloc.nnodes": 2})[NODES], "n0,n1")

    def test_it_stops_cleanly_and_leaves_tmpdir_alone(self):
        self.tool(self.uri).grant({"pmix.alloc.nnodes": 1})
        self.host.terminate()
        self.assertEqual(self.host.wait(), 0)
        self.assertTrue((self.folder / "cluster.yaml").exists())


class Commands(Case):
    def test_export(self):
        _, uri = self.allotd("--cluster", self.write("cluster.yaml", CLUSTER), "--policy", "low")
        number = self.tool(uri).grant({"allot.jobspec": MIXED_SLOTS})[ID].split(".")[0]
        self.assertEqual(self.run_to_end(ALLOT, "export", "hostfile", number),
                         "n0 slots=3\nn1 slots=3\n")
        self.assertEqual(self.run_to_end(ALLOT, "export", "rankfile", number).splitlines(), [
            "rank 0=n0 slot=0 # gpus=0", "rank 1=n0 slot=1 # gpus=1", "rank 2=n0 slot=2-7",
            "rank 3=n1 slot=0 # gpus=0", "rank 4=n1 slot=1 # gpus=1", "rank 5=n1 slot=2-7"])
        exported = json.loads(self.run_to_end(ALLOT, "export", "R", number))
        self.assertEqual(exported["execution"]["R_lite"],
                         [{"rank": "0-1", "children": {"core": "0-7", "gpu": "0-1"}}])
        self.assertIn("allocation 9", self.run_to_end(ALLOT, "export", "rankfile", 9, code=6))

    def test_devices(self):
        self.write("ranks", "\ufeff# rank 1=n0 slot=0 # gpus=7\r\nrank 0=n0 slot=0\r\n\r\n"
                            " RANK  1 = n0  slot=1  #GPUs = 2-3,5 \r\nrank 2=n0 slot=2 # gpus=x")
        command = [ALLOT, "devices", "-r", "ranks", "printenv", "CUDA_VISIBLE_DEVICES",
                   "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK", "HIP_VISIBLE_DEVICES"]
        for rank, code, expected in [("0", 0, "\n\n4096\n\n"),
                                     ("1", 0, "2,3,5\n2,3,5\n2,3,5\n0,1,2\n"),
                                     ("2", 2, "ranks: "),
                                     ("3", 2, "ranks: there is no line for rank 3"),
                                     ("", 2, "PMIX_RANK is not set")]:
            with self.subTest(rank=rank):
                self.assertIn(expected,
                              self.run_to_end(*command, env={"PMIX_RANK": rank}, code=code))

    def test_devices_names_a_gpu_by_its_uuid(self):
        self.write("ranks", "rank 0=n0 slot=0 # gpus=1, 3 UUIDs = GPU-aB,GPU-cD vendor=nvidia\n")
        self.assertEqual(self.run_to_end(ALLOT, "devices", "-r", "ranks", "printenv",
                                         "CUDA_VISIBLE_DEVICES", env={"PMIX_RANK": "0"}),
                         "GPU-aB,GPU-cD\n")

    def test_refusals(self):
        self.write("bad.yaml", "version: 1\nnodez: []\n")
        for words, code, expected in [
                ("wrap --cluster bad.yaml -- true", 2, "bad.yaml:2"),
                ("wrap --cluster bad.yaml --server bad.yaml -- true", 2, "are allotd's"),
                ("wrap --server uri --timeout 0 -- true", 2, "--timeout must be"),
                ("wrap --server a$b.0;tcp4://127.0.0.1:1 -- true", 2, "to a remote shell"),
                ("wrap -- no-such-launcher", 127, "cannot run 'no-such-launcher'"),
                ("gather", 2, "name a launcher"),
                ("gather -- false", 1, "'false' failed"),
                ("gather -- true", 1, "no host reported")]:
            with self.subTest(words):
                self.assertIn(expected, self.run_to_end(ALLOT, *words.split(), code=code))
        self.assertFalse((self.folder / "cluster.json").exists())


main()
