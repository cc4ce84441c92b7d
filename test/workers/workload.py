"""The referee's driver, which runs in the job: workload.py SEED TASKS.

It submits seeded tasks of every kind until there are enough, and the file `enough` exists. What it
is told of each goes into `ledger`, and what each task itself does goes into `traces`.
"""

import fcntl
import json
import os
import random
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import allot

AT_ONCE = 40
# How often each is chosen.
WAYS = {"command": 60, "call": 15, "reused": 15, "pair": 5, "exec": 5}
ENDINGS = {"succeed": 960, "fail": 20, "leave a child": 19, "overstay": 1}
SECONDS = {0: 850, 0.05: 100, 0.3: 45, 2: 5}
FAILURE = 3

# The kernel keeps the lock on a core for as long as any process of the task lives. So even a task
# that is killed, and writes no end, is seen by one that shares its core. A signal may reach the
# shell's children before the shell, which must then write no false trace.
SCRIPT = f"""
read -r host </proc/sys/kernel/hostname
cpus=$(sed -n 's/^Cpus_allowed_list:.//p' /proc/self/status) || exit
now=$(date +%s.%N) || exit
exec 9>"core-$host-${{cpus%%[,-]*}}"
flock --nonblock 9
case $? in 0) core=alone ;; 1) core=shared ;; *) exit ;; esac
trap 'exit 0' TERM
echo "start $1 $ALLOT_RANK $host $cpus $core $now" >>traces
[ "$2" = 0 ] || sleep "$2"
case $3 in
leave*) setsid sleep 600 & ;;
overstay) sleep 600 & wait; exit 0 ;;
esac
echo "end $1 $ALLOT_RANK $host-$$" >>traces
echo "$host-$$"
[ "$3" != fail ] || exit {FAILURE}
"""


def append(name, line):
    """In one write, so that lines of several processes never mix."""
    with open(name, "ab", buffering=0) as file:
        file.write(f"{line}\n".encode())


def call(task, seconds, ending):
    """As SCRIPT."""
    host, cpus = socket.gethostname(), sorted(os.sched_getaffinity(0))
    with open(f"core-{host}-{cpus[0]}", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            core = "alone"
        except BlockingIOError:
            core = "shared"
        append("traces", f"start {task} 0 {host} {','.join(map(str, cpus))} {core} {time.time()}")
        time.sleep(seconds)
        token = f"{host}-{os.getpid()}"
        append("traces", f"end {task} 0 {token}")
    if ending == "fail":
        raise ValueError(FAILURE)
    return token


def report_of(future):
    error = future.exception()
    if error is None:
        result = future.result()
        return dict(state="done", tokens=getattr(result, "stdout", result).split())
    if isinstance(error, allot.TaskStopped) or getattr(error, "returncode", 0) in (124, 125):
        return dict(state="stopped", words=str(error)[-200:])
    if isinstance(error, ValueError):
        return dict(state="failed", code=error.args[0])
    return dict(state="failed", code=getattr(error, "returncode", None), words=repr(error)[-200:])


class Workload:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.fresh, self.kept = allot.Executor(cores=1), allot.Executor(cores=1, reuse=True)
        self.threads = ThreadPoolExecutor(AT_ONCE)
        self.room = threading.Semaphore(AT_ONCE)

    def choose(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def start(self, task, way, seconds, ending):
        if way in ("call", "reused"):
            executor = self.kept if way == "reused" else self.fresh
            return executor.submit(call, task, seconds, ending)
        words = ["sh", "-c", SCRIPT, "task", str(task), str(seconds), ending]
        options = dict(capture_output=True, text=True, check=True)
        if way == "exec":
            return self.threads.submit(subprocess.run, ["allot", "exec", "--", *words],
                                       stdin=subprocess.DEVNULL, **options)
        shape = dict(ranks=2) if way == "pair" else dict(time=1) if ending == "overstay" else {}
        return self.fresh.using(**shape).submit_command(words, **options)

    def submit(self, task):
        def note(future):
            append("ledger", json.dumps(dict(report=task, time=time.time(), **report_of(future))))
            self.room.release()

        way, seconds, ending = map(self.choose, (WAYS, SECONDS, ENDINGS))
        if way != "command" and (ending != "fail" or way == "pair"):
            ending = "succeed"
        self.room.acquire()
        append("ledger", json.dumps(dict(plan=task, way=way, ranks=1 + (way == "pair"),
                                         ending=ending, code=FAILURE)))
        self.start(task, way, seconds, ending).add_done_callback(note)

    def close(self):
        for executor in self.threads, self.fresh, self.kept:
            executor.shutdown()


def main(seed, tasks):
    # The referee suspends this group, as Ctrl-Z would.
    os.setpgid(0, 0)
    Path("driver").write_text(f"{os.getpid()}\n")
    workload, task = Workload(seed), 0
    while task < tasks or not os.path.exists("enough"):
        workload.submit(task)
        task += 1
    workload.close()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
