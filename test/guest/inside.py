"""What boot.py runs in its guest, as root. CPUs 2n and 2n+1 are the threads of core n."""

import json
import os
import subprocess
import unittest
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
NOBODY = 65534
AS_USER = f"setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups"
OWN_CPUS = "sed -n s/Cpus_allowed_list:.//p /proc/self/status"
SLURM_CONF = """\
ClusterName=guest
SlurmctldHost=guest(127.0.0.1)
AuthInfo=socket=/run/munge.socket
StateSaveLocation=/run/slurmctld
SlurmdSpoolDir=/run/slurmd
SlurmctldLogFile=/run/slurmctld.log
SlurmdLogFile=/run/slurmd.log
MailProg=/bin/true
MessageTimeout=60
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup,task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
DefMemPerCPU=100
NodeName=guest NodeAddr=127.0.0.1 Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=1500
PartitionName=all Nodes=ALL Default=YES
"""
CGROUP_CONF = """\
CgroupPlugin=cgroup/v2
IgnoreSystemd=yes
ConstrainCores=yes
ConstrainRAMSpace=yes
"""


def sh(script, check=True):
    done = subprocess.run(["sh", "-c", script], text=True, timeout=180, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert not check or done.returncode == 0, f"{script}: {done.returncode}: {done.stdout}"
    return done.stdout


def setUpModule():
    global WITHOUT_TCP_DIAG
    os.chmod("/var/tmp", 0o1777)
    WITHOUT_TCP_DIAG = sh("allot run -- allot status; allot doctor", check=False)
    sh("busybox insmod /run/inet_diag.ko; busybox insmod /run/tcp_diag.ko")
    # Slurm 22.05 overlooks the last controller in the list.
    (CGROUPS / "cgroup.subtree_control").write_text("+cpuset +memory +cpu +pids")


class Kernel(unittest.TestCase):
    def in_own_cgroup(self, script, **limits):
        """As an ordinary user, to whom a new cgroup with these limits is delegated."""
        folder = CGROUPS / self.id().split(".")[-1]
        folder.mkdir()
        for name, value in limits.items():
            (folder / name.replace("_", ".")).write_text(value)
        for path in folder, folder / "cgroup.procs", folder / "cgroup.subtree_control":
            os.chown(path, NOBODY, NOBODY)
        Path("script").write_text(script)
        return sh(f"echo $$ > {folder}/cgroup.procs; "
                  f"ALLOT_CGROUP={folder} exec {AS_USER} sh script")

    def test_a_missing_module_is_named(self):
        self.assertRegex(WITHOUT_TCP_DIAG, r"(?s)refused a connection: .*tcp_diag.*fails +server")

    def test_slots_are_whole_cores_or_threads_and_cannot_leave_them(self):
        look = f"sh -c 'taskset -pc 0-7 $$ >/dev/null; {OWN_CPUS}'"
        self.assertEqual(self.in_own_cgroup(f"""allot run -- sh -ec "
            allot exec -c 1 -- {look.replace('$', chr(92) + '$')}
            allot exec -c 3 --hwthreads -- {OWN_CPUS}
            allot exec -n 2 -c 2 -- {OWN_CPUS} | sort
            allot exec -c 8 -- true 2>&1 | grep -o -- --hwthreads" """).split(),
                         ["0-1", "0-2", "0-3", "4-7", "--hwthreads"])

    def test_a_container_offers_what_its_quota_and_its_memory_allow(self):
        shown = self.in_own_cgroup("ALLOT_RUNTIME_DIR=/var/tmp/own allot show",
                                   cpu_max="200000 100000", memory_max="600M")
        self.assertRegex(shown, r"cores=2\b.*memory=600")

    def test_swap_does_not_stretch_a_slots_memory(self):
        sh("echo 512M > /sys/block/zram0/disksize && mkswap /dev/zram0 && swapon /dev/zram0")
        self.addCleanup(sh, "swapoff /dev/zram0")
        output = self.in_own_cgroup("allot run -- allot exec --mem 40 -- "
                                    "dd if=/dev/zero of=/dev/null bs=120M count=1; echo $?")
        self.assertEqual(output.split()[-1], "137", output)


class InSlurm(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        os.environ["SLURM_CONF"] = "/run/slurm.conf"
        Path("/run/slurm.conf").write_text(SLURM_CONF)
        Path("/run/cgroup.conf").write_text(CGROUP_CONF)
        Path("/run/hosts").write_text("127.0.0.1 localhost guest\n")
        sh(f"""set -e; mount --bind /run/hosts /etc/hosts; mount --bind /dev/null /etc/resolv.conf
               slice={CGROUPS}/system.slice
               mkdir -p /run/slurmctld /run/slurmd $slice
               echo +cpuset +memory +cpu +pids > $slice/cgroup.subtree_control
               (umask 077; head -c 128 /dev/urandom > /run/munge.key)
               munged --force --key-file=/run/munge.key --socket=/run/munge.socket \
                   --log-file=/run/munge.log --pid-file=/run/munge.pid --seed-file=/run/munge.seed
               (slurmctld; slurmd) >/dev/null 2>&1
               for _ in $(seq 30); do [ "$(sinfo -h -o %t)" = idle ] && exit; sleep 1; done
               tail /run/slurm*.log; exit 1""")
        # So that the other jobs' cores are not the first.
        sh(f"{AS_USER} salloc --no-shell --ntasks=1")

    def check(self, options):
        """allot's view of the job is the kernel's, and a task gets all of it."""
        Path("job").write_text(f"""#!/bin/sh
            job={CGROUPS}$(sed 's/^0:://; s/.step_.*//' /proc/self/cgroup)
            cat $job/cpuset.cpus.effective $job/memory.max
            allot run -- sh -c 'allot exec -N 1 -- {OWN_CPUS}
                                allot status $(allot alloc -N 1 2>/dev/null) --json'
            echo ended""")
        Path("out").unlink(missing_ok=True)
        output = sh(f"""{AS_USER} sbatch --quiet --output=out {options} job
                        while squeue --noheader --name=job | grep -q .; do sleep 2; done
                        grep -qs ended out && exec cat out
                        tail out /run/slurm*.log; exit 1""")
        cpus, memory, task, status = output.removesuffix("ended\n").split("\n", 3)
        [slot] = json.loads(status)["slots"]
        self.assertEqual((task, slot["memory_mib"] << 20), (cpus, int(memory)), output)

    def test_threads_of_two_sockets(self):
        self.check("--ntasks=2 --cpus-per-task=2 --mem=500 --distribution=block:cyclic")

    def test_one_thread_of_each_core(self):
        self.check("--cpus-per-task=2 --hint=nomultithread --mem-per-cpu=200")

    def test_an_odd_number_of_threads(self):
        self.check("--cpus-per-task=5")


if __name__ == "__main__":
    unittest.main(verbosity=2)
