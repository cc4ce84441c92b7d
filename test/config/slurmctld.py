#!/usr/bin/python3
"""allot reads a site's files as a real slurmctld does, going by what scontrol shows."""

import json
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "slurm"))
import private_slurm  # noqa: E402
from private_slurm import support  # noqa: E402

# These nodes have no slurmd, so scontrol shows them as configured.
FILES = {
    "slurm.conf": """\
topologyplugin=topology/tree
SlurmdTimeout=0
Include %c-nodes.conf
NodeSet=fast Feature=ib Nodes=odd1
DownNodes=cpu03 State=DRAIN Reason="fan \\#2"
PartitionName=DEFAULT MaxTime=2-12 State=UP
PartitionName=gpu Nodes=gpu[1-3],mixed MaxNodes=3 MaxTime=90  # minutes
partitionname=wide nodes=fast,thin[1-2]
PartitionName=all Nodes=ALL MaxTime=1:30:20
""",
    "test-nodes.conf": """\
NodeName=DEFAULT Sockets=2 CoresPerSocket=4 \\
    ThreadsPerCore=2 RealMemory=64000
NodeName=cpu[01-04] Features=ib,x86 TmpDisk=1000
nodename=gpu[1-3] GRES=gpu:a100:4 realmemory=512000 MemSpecLimit=2000 Feature=ib
NodeName=mixed Gres=gpu:t4:1,gpu:v100:2 CoreSpecCount=2\r
NodeName=DEFAULT ThreadsPerCore=1
NodeName = thin[1-2]  Sockets=1 Weight=5
NodeName=odd1 Boards=2 SocketsPerBoard=2 CPUSpecList=0,5
NodeName=odd2 State=DOWN
""",
    "hosts": "127.0.0.2 cpu01 cpu02 cpu03 cpu04 gpu1 gpu2 gpu3 mixed thin1 thin2 odd1 odd2 "
             "bare1 bare2 bare3 bare4\n",
    "topology.conf": """\
SwitchName=leaf0 Nodes=n[0-3],cpu[01-04]
switchname=leaf1 nodes=gpu[1-3],mixed LinkSpeed=100
SwitchName=leaf2 Nodes=thin[1-2],\\
odd[1-2]
SwitchName=row Switches=leaf[0-1]
SwitchName=spine Switches=row,leaf2
"""}
# These come before the harness's NodeName=DEFAULT, to test what Slurm infers with none.
FIRST_LINES = """\
NodeName=bare1 CPUs=6 RealMemory=600
NodeName=bare2 CPUs=16 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=600
NodeName=bare3 CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=600
NodeName=bare4 Procs=3 CoresPerSocket=2 RealMemory=600
"""


class Controller(private_slurm.Slurm):
    def write_files(self, *settings):
        super().write_files(*settings)
        main = self.etc / "slurm.conf"
        main.write_text(FIRST_LINES + main.read_text())
        for name, text in FILES.items():
            with open(self.etc / name, "a") as file:
                file.write(text)

    def reset(self):
        """No job runs here, so no node need be idle."""

    def show(self, what):
        lines = self.run("scontrol", "--oneliner", "show", what).splitlines()
        records = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines
                   if re.match(r"\w+Name=", line)]
        assert records, lines
        return records

    def hosts(self, hostlist):
        names = self.run("scontrol", "show", "hostnames", hostlist).splitlines()
        return {name for name in names if not name.startswith("scontrol: ")}


class AgreesWithScontrol(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.slurm = cls.enterClassContext(Controller())
        cls.conf = cls.slurm.etc / "slurm.conf"

    def picture(self, *options):
        return json.loads(subprocess.run(
            [support.ALLOT, "show", "--json", "--cluster", self.conf, *options],
            check=True, capture_output=True).stdout)

    def test_nodes(self):
        groups = {host: group for group in self.picture()["groups"]
                  for host in self.slurm.hosts(group["names"])}
        nodes = self.slurm.show("nodes")
        self.assertEqual(set(groups), {node["NodeName"] for node in nodes})
        for node in nodes:
            with self.subTest(node["NodeName"]):
                self.compare(node, groups[node["NodeName"]])

    def compare(self, node, group):
        def parts(kind):
            return [row[kind] for row in group["parts"].values() if kind in row]

        def mib(kind):
            return sum(pool["total"] for pool in parts(kind)) // 2**20

        sockets = int(node["Sockets"])
        reserved = int(node.get("CoreSpecCount", 0))
        if "CPUSpecList" in node and not reserved:
            reserved = len(support.numbers(node["CPUSpecList"]))
        cores = sum(parts("core"), [])
        self.assertEqual(len(parts("core")), sockets)
        self.assertEqual(len(cores), sockets * int(node["CoresPerSocket"]) - reserved)
        self.assertEqual(mib("memory"), int(node["RealMemory"]) - int(node.get("MemSpecLimit", 0)))
        self.assertEqual(mib("ssd"), int(node["TmpDisk"]))
        self.assertEqual({name for name in group["properties"] if "=" not in name},
                         set(node["AvailableFeatures"].split(",")) - {"(null)"})
        self.assertEqual(cores[0]["state"] == "down", bool(re.search("DOWN|DRAIN", node["State"])))
        models = [model for model, count in re.findall(r"gpu:(?:([a-z]\w*):)?(\d+)", node["Gres"])
                  for _ in range(int(count))]
        self.assertEqual(sorted(models), sorted(
            "".join(fact[6:] for fact in gpu.get("properties", []) if fact.startswith("model="))
            for gpu in sum(parts("gpu"), [])))

    def test_switches(self):
        switches = self.slurm.show("topology")
        self.assertEqual(len(switches), 5)
        for switch in switches:
            groups = self.picture("--nodes", switch["SwitchName"])["groups"]
            self.assertEqual(self.slurm.hosts(",".join(group["names"] for group in groups)),
                             self.slurm.hosts(switch["Nodes"]))

    def test_partitions(self):
        environment = {**os.environ, "ALLOT_RUNTIME_DIR": str(self.slurm.folder / "run"),
                       "PMIX_MCA_psec": "native"}
        uri = self.slurm.folder / "uri"
        daemon = self.enterContext(subprocess.Popen(
            [Path(support.BUILD) / "allotd", "--cluster", self.conf, "--uri-file", uri],
            env=environment, stderr=subprocess.DEVNULL))
        self.addCleanup(daemon.terminate)
        support.until(lambda: uri.exists() and uri.read_text())

        def fits(partition, *options):
            code = subprocess.run([support.ALLOT, "alloc", "--dry-run", "--queue", partition,
                                   *options], env=environment, capture_output=True).returncode
            return code == 0

        usable = self.slurm.hosts("n3,cpu01,gpu3,mixed,thin2,odd1,bare1")
        for partition in self.slurm.show("partitions"):
            name, limit = partition["PartitionName"], partition["MaxTime"]
            with self.subTest(name):
                self.assertEqual({host for host in usable if fits(name, "--nodelist", host)},
                                 self.slurm.hosts(partition["Nodes"]) & usable)
                self.assertTrue(fits(name, "-N1", "--time", limit))
                self.assertFalse(fits(name, "-N1", "--time", limit[:-2] + "01"))
                if partition["MaxNodes"] != "UNLIMITED":
                    self.assertTrue(fits(name, "-N", partition["MaxNodes"]))
                    self.assertFalse(fits(name, "-N", str(int(partition["MaxNodes"]) + 1)))


if __name__ == "__main__":
    support.main(private_slurm.lacking())
