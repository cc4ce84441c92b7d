"""A real Slurm of four nodes, n0 to n3, set up as a centre's is, and hidden from all but the test.

It keeps accounts and enforces their limits, and its cgroups confine each job's cores, memory and
GPUs. Each node has its own network, host name and TMPDIR, and the controller runs on a fifth, n4.
All share one private PID namespace, so every daemon and job ends with the test. Commands run as an
ordinary user, who exists only there. Process ids that jobs print belong to that PID namespace:
signal them with `kill`.
"""

import os
import re
import shutil
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cgroups
from accounting import Accounting

sys.path.append(str(Path(__file__).resolve().parents[1] / "launchers"))
import network  # noqa: E402
import support  # noqa: E402

NODES = ["n0", "n1", "n2", "n3"]
LOGIN = "n4"
USER, UID = "alice", 4242
MEMORY_MIB = 2000
SYSTEM_PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# Open MPI says this when a child has set its process group and called exec before its parent could.
HARMLESS = re.compile(r"\[\S+\] plm:\w+: Warning: setpgid.* failed in parent.*\n")

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={login}
AuthInfo=socket={etc}/munge
StateSaveLocation={etc}/state
SlurmctldPidFile={etc}/slurmctld.pid
SlurmctldLogFile={etc}/slurmctld.log
SlurmdSpoolDir={etc}/spool-%n
SlurmdPidFile={etc}/%n.pid
TmpFS={etc}/tmp-%n
SlurmdLogFile={etc}/%n.log
SlurmdParameters=config_overrides
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost={login}
AccountingStoragePass={etc}/munge
AccountingStorageEnforce=associations,limits,qos
AccountingStorageTRES=gres/gpu
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup,task/affinity
PrologFlags=Contain
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0,bf_interval=2
DefMemPerCPU=400
GresTypes=gpu,shard
MailProg=/bin/true
KillWait=5
MessageTimeout=5
ReturnToService=2
NodeName=DEFAULT {shape} RealMemory={memory}
{nodes}
PartitionName=batch Nodes=ALL Default=YES MaxTime=60 {partition}
PartitionName=small Nodes=ALL MaxTime=60
"""
# What a site has that confines nothing, and one that only binds.
UNCONFINED = {"ProctrackType": "proctrack/linuxproc", "TaskPlugin": "task/none", "PrologFlags": ""}
ONLY_BOUND = {**UNCONFINED, "TaskPlugin": "task/affinity"}
CONSTRAINTS = "".join(f"Constrain{what}=yes\n"
                      for what in ("Cores", "RAMSpace", "SwapSpace", "Devices"))
# No driver has this number, so only a cgroup's refusal gives EPERM when a GPU is opened.
GPU_MAJOR = 120


def lacking():
    """What this machine would need to run Slurm, or None."""
    os.environ["PATH"] += f":{SYSTEM_PATH}"
    return (network.lacking() or cgroups.lacking()
            or support.lacks("slurmctld", "slurmd", "srun", "munged", "setpriv", "slurmdbd",
                             "mariadbd")
            or (len(support.cores()) < 2 and "two cores")
            or (not may_run(support.ALLOT) and "a build folder that other users can read"))


def leave_the_network():
    """Starts this script again, in a network namespace that has only a loopback interface."""
    if not os.environ.get("ALLOT_TEST_OWN_NETWORK"):
        os.execvpe("unshare", ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"',
                               "sh", sys.executable, *sys.argv],
                   dict(os.environ, ALLOT_TEST_OWN_NETWORK="1"))


def may_run(program):
    return subprocess.run(["test", "-x", program], user=UID, group=UID).returncode == 0


def changed(configuration, settings):
    """Every Slurm command complains of a key that is given twice."""
    kept = [line for line in configuration.splitlines() if line.split("=")[0] not in settings]
    return "\n".join([*(f"{key}={value}" for key, value in settings.items() if value != ""),
                      *kept, ""])


class Slurm:
    """Each node has two cores and MEMORY_MIB of memory. The user has the account "physics", with
    the QOS "normal" and "high". The partition "small" lacks n3, which has features.

    `home` is the user's folder, in which commands start. What is put in the folder `on_n0` is
    hidden from jobs on the other nodes. Call `close`, or use `with`.

    `settings` are keys and values for slurm.conf, where "" removes a key. `files` are further files
    beside it, and may be scripts. In both, {etc} is that folder. `node` and `partition` are added
    to the lines of all nodes and of "batch". `gpus` says how many each node has, as device files,
    and `shards` into how many each is divided.
    """

    def __init__(self, settings=None, files=None, node="", partition="", gpus=(0, 0, 0, 2),
                 shards=0):
        self.folder = Path(tempfile.mkdtemp(prefix="allot-slurm-", dir="/tmp"))
        self.folder.chmod(0o755)
        self.etc, self.home = self.folder / "etc", self.folder / "home"
        self.on_n0, self.tmp = self.folder / "on-n0", self.folder / "tmp"
        for folder in self.etc, self.home, self.on_n0, self.tmp:
            folder.mkdir()
        for folder in self.home, self.tmp:
            os.chown(folder, UID, UID)
        self.environment = {
            "SLURM_CONF": str(self.etc / "slurm.conf"), "HOME": str(self.home), "USER": USER,
            "PATH": f"{support.BUILD}:{os.environ['PATH']}", "TMPDIR": str(self.tmp),
            "OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,tcp",
            **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}}
        self.processes, self.gpus = [], gpus
        self.network = network.Network(self.etc, len(NODES) + 1)
        self.write_files(self.configuration(settings or {}, node, partition, gpus, shards),
                         self.make_gpus(gpus, shards), files or {})
        self.init = self.make_namespaces()
        self.cgroups = None
        try:
            self.cgroups = cgroups.Cgroups(self.folder.name, NODES)
            self.start_daemons()
        except BaseException:
            self.close()
            raise

    def configuration(self, settings, node, partition, gpus, shards):
        def line(name, count):
            gres = f" Gres=gpu:tesla:{count}" + (f",shard:{count * shards}" if shards else "")
            return f"NodeName={name}{gres if count else ''} {node}"
        nodes = "\n".join(map(line, NODES, gpus)) + " Features=fat,new"
        shape = f"Sockets=1 CoresPerSocket=2 ThreadsPerCore={min(map(len, support.cores()))}"
        text = changed(CONFIGURATION, settings).replace("small Nodes=ALL", "small Nodes=n[0-2]")
        return text.format(login=LOGIN, etc=self.etc, memory=MEMORY_MIB, shape=shape, nodes=nodes,
                           partition=partition)

    def make_gpus(self, gpus, shards):
        """Returns the text of gres.conf."""
        for number in range(max(gpus)):
            device = self.etc / f"gpu{number}"
            os.mknod(device, stat.S_IFCHR, os.makedev(GPU_MAJOR, number))
            device.chmod(0o666)
        lines = []
        for name, count in zip(NODES, gpus):
            lines += [f"NodeName={name} Name=gpu Type=tesla File={self.etc}/gpu{number} "
                      "Flags=nvidia_gpu_env\n" for number in range(count)]
            if count and shards:
                lines.append(f"NodeName={name} Name=shard Count={count * shards}\n")
        return "".join(lines)

    def write_files(self, configuration, gres, scripts):
        hosts = "".join(f"10.77.0.{index + 1} {host}\n"
                        for index, host in enumerate(self.network.hosts))
        files = {
            "hosts": f"127.0.0.1 localhost\n{hosts}",
            "resolv.conf": "",
            "passwd": f"root:x:0:0::/root:/bin/sh\n{USER}:*:{UID}:{UID}::{self.home}:/bin/sh\n",
            "group": f"root:x:0:\n{USER}:x:{UID}:\n",
            "gres.conf": gres,
            "cgroup.conf": "CgroupPlugin=cgroup/v1\n" + CONSTRAINTS,
            "slurm.conf": configuration}
        for name, text in files.items():
            (self.etc / name).write_text(text)
        for name, text in scripts.items():
            (self.etc / name).write_text(text.replace("{etc}", str(self.etc)))
            (self.etc / name).chmod(0o755)
        (self.etc / "munge.key").write_bytes(os.urandom(128))
        (self.etc / "munge.key").chmod(0o600)

    def make_namespaces(self):
        """Their first process reaps orphans, and ends when its standard input does."""
        script = """for file in hosts resolv.conf passwd group; do
                        mount --bind "$0/$file" "/etc/$file" || exit
                    done
                    echo; cat; :"""
        init = subprocess.Popen(
            ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "bash", "-c", script,
             self.etc], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert init.stdout.readline(), "cannot make the namespaces of Slurm"
        return init

    def start_daemons(self):
        files = {"socket": "munge", "key-file": "munge.key", "pid-file": "munge.pid",
                 "seed-file": "munge.seed", "log-file": "munge.log"}
        self.run("munged", "--force",
                 *(f"--{key}={self.etc / name}" for key, name in files.items()), root=True)
        self.accounting = Accounting(self, LOGIN, USER)
        self.start_controller()
        for node in NODES:
            (self.etc / f"tmp-{node}").mkdir()
            os.chown(self.etc / f"tmp-{node}", UID, UID)
            (self.etc / f"spool-{node}").mkdir()
            self.start_node(node)
        self.reset()

    def start_node(self, node, rebooted=False):
        """With `rebooted`, slurmd tells the controller that its node has just booted."""
        if rebooted:
            # slurmd may date its boot a second early, and the controller ignores a node that seems
            # to have booted before it was told to.
            time.sleep(1)
        hide = "" if node == "n0" else f"mount -t tmpfs none {self.on_n0}\n"
        self.start("sh", "-ec", f'{hide}exec "$@"', "sh", *self.cgroups.inside(node), "slurmd",
                   "-D", *(["-b"] if rebooted else []), host=node, root=True,
                   stderr=subprocess.DEVNULL)

    def stop_node(self, node):
        self.run("kill", (self.etc / f"{node}.pid").read_text().strip(), root=True)

    def temporary_files(self):
        """What the user has in the TMPDIR of each node."""
        return {path for node in NODES for path in (self.etc / f"tmp-{node}").iterdir()}

    def start_controller(self):
        self.controller = self.start("slurmctld", "-D", "-i", root=True, stderr=subprocess.DEVNULL)
        support.until(lambda: "UP" in self.run("scontrol", "ping", check=False))

    def stop_controller(self):
        self.run("scontrol", "shutdown", "slurmctld", root=True)
        self.controller.wait(support.PATIENCE)

    def on(self, host=LOGIN, root=False):
        """The words that run a command on a host. It needs `environment` too."""
        namespaces = f"/proc/{self.init.pid}/ns"
        words = [*self.network.on(host), f"--pid={namespaces}/pid_for_children",
                 f"--mount={namespaces}/mnt", "env", f"--chdir={self.home}"]
        if host in NODES:
            words += ["unshare", "--mount", "sh", "-ec", 'mount --bind "$0" "$1"; shift; exec "$@"',
                      str(self.etc / f"tmp-{host}"), str(self.tmp)]
        return words if root else [*words, "setpriv", f"--reuid={UID}", f"--regid={UID}",
                                   "--clear-groups"]

    def start(self, *words, host=LOGIN, root=False, env=None, **options):
        """Returns a Popen, whose process ends with `close` at the latest."""
        options.setdefault("stdin", subprocess.DEVNULL)
        process = subprocess.Popen([*self.on(host, root), *map(str, words)], text=True,
                                   env={**self.environment, **(env or {})}, **options)
        self.processes.append(process)
        return process

    def run(self, *words, check=True, **options):
        """Returns what a command prints, on standard output and standard error together."""
        process = self.start(*words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
        output, _ = process.communicate(timeout=support.PATIENCE)
        assert not check or process.returncode == 0, f"{words}: {process.returncode}: {output}"
        return HARMLESS.sub("", output)

    def submit(self, script, *options, env=None):
        """Submits a shell script as a batch job, and returns the job's id."""
        with tempfile.NamedTemporaryFile("w", dir=self.home, suffix=".sh") as file:
            file.write(f"#!/bin/sh\n(\n{script}\n)\necho $? > {self.home}/$SLURM_JOB_ID.code\n")
            file.flush()
            os.chmod(file.name, 0o644)
            return self.run("sbatch", "--parsable", "--time=10", *options, file.name,
                            env=env).strip()

    def output(self, job):
        """What a batch job has printed so far."""
        file = self.home / f"slurm-{job}.out"
        return HARMLESS.sub("", file.read_text()) if file.exists() else ""

    def wait(self, job, code=0):
        """Waits for a batch job's script to end with `code`, and returns its output."""
        file = self.home / f"{job}.code"
        try:
            ended = support.until(lambda: file.exists() and file.read_text())
        except AssertionError:
            ended = None
        assert ended == f"{code}\n", f"job {job} ended with {ended}:\n{self.output(job)}"
        return self.output(job)

    def batch(self, script, *options, code=0, env=None):
        """Runs a batch job to its end, and returns its output."""
        return self.wait(self.submit(script, *options, env=env), code)

    def jobs(self, states="PENDING,RUNNING"):
        """The nodes of each job, as squeue shows them: {"1": "n[0-1]", "2": ""}."""
        lines = self.run("squeue", "--noheader", f"--states={states}", "--format=%i=%N").split()
        return dict(line.split("=") for line in lines)

    def kill(self, signal, *pids):
        self.run("sh", "-c", 'kill -s "$0" "$@"', signal, *pids)

    def reset(self):
        """Ends every job, and waits until all nodes are idle."""
        def is_idle():
            self.run("scancel", f"--user={USER}")
            return self.run("sinfo", "--noheader", "--partition=batch", "--format=%t",
                            root=True) == "idle\n"
        support.until(is_idle)

    def close(self):
        self.init.communicate()
        for process in self.processes:
            with process:
                process.wait()
        self.network.close()
        if self.cgroups:
            self.cgroups.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
