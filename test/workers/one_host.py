#!/usr/bin/python3 -B
"""`allot exec` on one host, where it needs no batch system."""

import ctypes
import os
import pty
import resource
import signal
import socket
import subprocess
from pathlib import Path

from worker_case import support, until

ALLOT = support.ALLOT
MANY = 200
# With this, a small machine can play one with a core for each of many ranks.
NO_BINDING = "int sched_setaffinity(int pid, unsigned long size, const void* set) { return 0; }\n"
PR_SET_CHILD_SUBREAPER = 36


def reads_so_far():
    """The read calls of this process, and of all the descendants that have been waited for."""
    return int(Path("/proc/self/io").read_text().split("syscr:")[1].split()[0])


class OneHost(support.Case):
    def cluster(self, cores):
        return self.write("cluster.yaml",
                          f"version: 1\nnodes: {{hosts: {socket.gethostname()}, cores: {cores}}}\n")

    def serve(self, cores):
        _, uri = self.allotd("--cluster", self.cluster(cores), "--grace", "1", "--quiet")
        self.environment["PMIX_SERVER_URI"] = uri

    def without_binding(self):
        subprocess.run(["cc", "-shared", "-fPIC", "-o", self.folder / "unbound.so",
                        self.write("unbound.c", NO_BINDING)], check=True)
        return {"LD_PRELOAD": str(self.folder / "unbound.so")}

    def wait_for(self, name, count=1):
        until(lambda: len(list(self.folder.glob(name))) == count)

    def test_ctrl_c_stops_the_script_that_runs_exec(self):
        self.serve(1)
        terminal, its_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        script = self.start("setsid", "--ctty", "bash", "-c",
                            f"{ALLOT} exec -- sh -c 'touch up; exec sleep 600'; touch next",
                            stdin=its_end)
        os.close(its_end)
        self.wait_for("up")
        os.write(terminal, b"\x03")
        self.assertEqual(script.wait(support.PATIENCE), -signal.SIGINT)
        self.assertFalse((self.folder / "next").exists())

    def test_a_step_that_loses_a_rank_to_a_release_has_not_succeeded(self):
        self.serve(2)
        step = self.start(ALLOT, "exec", "-n2", "--", "sh", "-c",
                          "trap 'exit 0' TERM; touch up-$$; until [ -e go ]; do sleep 0.05; done")
        self.wait_for("up-*", 2)
        self.run_to_end(ALLOT, "release", "1", "-n1")
        self.write("go", "")
        self.assertEqual(step.wait(support.PATIENCE), 124)

    def test_a_time_limit_frees_the_core_while_exec_is_suspended(self):
        self.serve(1)
        step = self.start(ALLOT, "exec", "-t", "2s", "--", "sh", "-c",
                          "exec 9>lock; flock 9; trap '' TERM; touch up; sleep 600",
                          process_group=0)
        self.wait_for("up")
        os.killpg(step.pid, signal.SIGTSTP)
        try:
            self.run_to_end(ALLOT, "exec", "--", "flock", "--nonblock", "lock", "true")
        finally:
            os.killpg(step.pid, signal.SIGCONT)
        self.assertEqual(step.wait(support.PATIENCE), 137)

    def test_more_ranks_than_the_soft_limit_on_files_all_run_and_keep_that_limit(self):
        self.serve(MANY)
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        output = self.run_to_end(
            ALLOT, "exec", "-n", MANY, "--", "sh", "-c", "ulimit -n", env=self.without_binding(),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (MANY // 2, hard)))
        self.assertEqual(output.split(), [str(MANY // 2)] * MANY)

    def test_ending_what_ranks_leave_behind_takes_work_in_proportion_to_them(self):
        def reads_for_each(ranks):
            before = reads_so_far()
            self.run_to_end(ALLOT, "run", "--cluster", self.cluster(MANY), "--", ALLOT, "exec",
                            "-n", ranks, "--", "sh", "-c", "setsid sleep 600 & exec sleep 1",
                            env=unbound)
            # Processes that were orphaned on the way count too.
            with self.assertRaises(ChildProcessError):
                until(lambda: os.waitpid(-1, os.WNOHANG) is None)
            return (reads_so_far() - before) / ranks
        unbound = self.without_binding()
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
        self.addCleanup(ctypes.CDLL(None).prctl, PR_SET_CHILD_SUBREAPER, 0)
        self.assertLess(reads_for_each(MANY), 1.5 * reads_for_each(MANY // 10))


if __name__ == "__main__":
    support.main(support.lacks("cc", "flock", "setsid"), len(support.cores()) < 2 and "two cores",
                 support.lacks_isolation())
