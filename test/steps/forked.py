#!/usr/bin/python3 -B
"""`allot exec` on this host, with no launcher."""

import os
import signal
import subprocess
from pathlib import Path

from reports import LINGER, REPORT, ExecCase, expected, lacks_two_cpus, reported
from support import ALLOT, is_alive, main, until

EXEC = [ALLOT, "exec"]


class Forked(ExecCase):
    def setUp(self):
        super().setUp()
        self.serve_this_host("--grace", 1)

    def test_ranks_run_on_the_slots_of_an_allocation_which_is_kept(self):
        number = self.allocate("-s", "g=2,label=gpu", "-s", "c=1,label=io")
        slots = self.slots(number)
        for options, used in ([], slots), (["--label", "io"], slots[1:]), (["-n", 1], slots[:1]):
            output = self.run_to_end(*EXEC, "--id", number, *options, "--", "sh", "-c", REPORT)
            self.assertEqual(reported(output), expected(number, used))

    def test_a_new_allocation_is_listed_with_its_step_and_ends_with_it(self):
        output = self.run_to_end(*EXEC, "-g", 1, "--", "sh", "-c",
                                 f"{REPORT}; {ALLOT} status --json")
        report, listing = output.split("\n", 1)
        (_, _, _, _, cpus, gpus), = reported(report)
        self.assertEqual((len(cpus), len(gpus)), (1, 1))
        self.assertIn('"command":"sh"', listing)
        self.assertEqual(self.allocations(), [])

    def test_each_label_gets_its_program(self):
        output = self.run_to_end(*EXEC, "-s", "label=a", "-s", "label=b",
                                 "-p", "b=echo $ALLOT_RANK", "--", "echo", "other")
        self.assertCountEqual(output.split(), ["other", "1"])

    def test_streams_and_arguments_pass_through(self):
        script = 'cat; printf %s "$0" | od -An -tx1 >&2'
        job = self.start(*EXEC, "-n", 2, "--", "bash", "-c", script, os.fsdecode(b"\xff"),
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.assertEqual(job.communicate("once\n"), ("once\n", " ff\n ff\n"))

    def test_input_is_taken_only_by_a_program_that_reads_it(self):
        loop = f"while read name; do {ALLOT} exec -- echo $name; done"
        large = self.write("large", "line\n" * 1_000_000)
        self.write("names", "a\nb\nc\n")
        for script, output in [(f"cat names | {loop}", "a b c"), (f"{loop} <names", "a b c"),
                               (f"{ALLOT} exec -- wc -l <{large}", "1000000"),
                               (f"cat {large} | {ALLOT} exec -- wc -l", "1000000"),
                               (f"{ALLOT} exec -- yes | head -1", "y")]:
            with self.subTest(script):
                self.assertEqual(self.run_to_end("sh", "-c", script).split(), output.split())

    def test_output_that_cannot_be_written_is_a_failure(self):
        self.assertIn("No space left", self.run_to_end(
            "sh", "-c", f"{ALLOT} exec -- echo lost >/dev/full", code=1))

    def test_ranks_inherit_the_umask_and_the_limits(self):
        script = f"umask 027; ulimit -Sn 300; {ALLOT} exec -- sh -c 'umask; ulimit -Sn'"
        self.assertEqual(self.run_to_end("sh", "-c", script).split(), ["0027", "300"])

    def test_exit_codes(self):
        for words, code, message in [
                (["--", "sh", "-c", "exit 42"], 42, ""),
                (["--", "sh", "-c", "kill -USR1 $$"], 138, ""),
                (["-n", 2, "--", "sh", "-c", "[ $ALLOT_RANK = 1 ] && exit 3; sleep 1000"], 3, ""),
                (["--", "no-such-program"], 127, "cannot run 'no-such-program'"),
                (["--", "/etc/passwd"], 126, "Permission denied"),
                ([], 2, "name a program"),
                (["-n", 3, "--", "true"], 4, "core"),
                (["--id", 99, "--", "true"], 6, "99"),
                (["--id", 1, "-g", 1, "--", "true"], 2, "with --id"),
                (["-p", "x", "--", "true"], 2, "LABEL=COMMAND"),
                (["-p", "x=true", "--", "true"], 2, "no slot has the label 'x'"),
                (["--launcher", "ssh", "--", "true"], 2, "not one of the launchers")]:
            with self.subTest(words):
                self.assertIn(message, self.run_to_end(*EXEC, *words, code=code))
                self.assertEqual(self.allocations(), [])

    def test_a_slot_runs_one_step_at_a_time(self):
        number = self.allocate("-n", 1)
        self.linger("--id", number)
        self.assertIn("idle", self.run_to_end(*EXEC, "--id", number, "--", "true", code=3))

    def test_signals_pass_through(self):
        job, _ = self.linger(script=f"trap 'echo usr1' USR1; trap 'exit 7' TERM; {LINGER}")
        job.send_signal(signal.SIGUSR1)
        self.assertEqual(job.stdout.readline(), "usr1\n")
        job.terminate()
        self.assertEqual(job.wait(), 7)

    def test_what_a_rank_leaves_behind_is_killed(self):
        pid = self.run_to_end(*EXEC, "--", "sh", "-c", "setsid sleep 1000 & echo $!")
        self.assertFalse(is_alive(int(pid)))

    def test_the_time_limit_sends_sigterm_and_then_sigkill(self):
        job, pids = self.linger("-t", "2s", script=f"trap 'echo term' TERM; {LINGER}")
        self.assert_gone_before_regrant(pids[:1], lambda: None)
        output, errors = job.communicate()
        self.assertEqual((job.returncode, output), (137, "term\n"))
        self.assertIn("time limit", errors)

    def test_the_time_limit_of_a_step_leaves_its_allocation(self):
        number = self.allocate("-n", 1)
        self.run_to_end(*EXEC, "--id", number, "-t", "0.2s", "--", "sleep", 1000, code=143)
        self.assertEqual(len(self.allocations()), 1)

    def test_processes_are_gone_before_their_cores_when_exec_is_killed(self):
        for kill in os.kill, os.killpg:
            job, pids = self.linger("-n", 2, ranks=2)
            self.assert_gone_before_regrant(pids, lambda: kill(job.pid, signal.SIGKILL))

    def test_processes_are_gone_before_their_cores_on_a_release(self):
        number = self.allocate("-n", 2)
        job, pids = self.linger("--id", number, ranks=2, script=f"trap '' TERM; {LINGER}")
        self.assert_gone_before_regrant(pids, lambda: self.start(ALLOT, "release", number))
        self.assertEqual(job.wait(), 137)

    def test_a_partial_release_ends_only_the_ranks_on_that_part(self):
        number = self.allocate("-s", "label=a", "-s", "label=b")
        job, pids = self.linger("--id", number, ranks=2, script=f"trap 'exit 0' USR1; {LINGER}")
        self.run_to_end(ALLOT, "release", number, "--label", "b")
        kept = [os.sched_getaffinity(pid) for pid in pids if is_alive(pid)]
        self.assertEqual(kept, 2 * [{int(self.slots(number)[0]["cpuset"])}])
        job.send_signal(signal.SIGUSR1)
        self.assertEqual(job.wait(), 124)

    def test_ranks_end_when_allotd_does(self):
        job, pids = self.linger()
        self.daemon.kill()
        self.assertEqual((job.wait(), list(filter(is_alive, pids))), (143, []))

    def test_a_delegated_cgroup_holds_a_rank_to_its_cpus(self):
        cgroup = self.make_cpuset_cgroup()
        script = "taskset -cp 0,1 $$ >/dev/null; grep Cpus_allowed_list /proc/self/status"
        for folder, cpus in (cgroup, "[01]"), ("none", "0-1"):
            output = self.run_to_end(*EXEC, "--", "sh", "-c", script,
                                     env={"ALLOT_CGROUP": str(folder)})
            self.assertRegex(output, f":\t{cpus}\n")
        self.assertEqual(list(cgroup.glob("allot-*")), [])

    def make_cpuset_cgroup(self):
        """Below this process's own, so that it can only be tighter."""
        own = Path("/proc/self/cpuset").read_text().strip("/\n")
        parent = next((folder for folder in (Path("/sys/fs/cgroup/cpuset", own),
                                             Path("/sys/fs/cgroup", own)) if folder.is_dir()), None)
        if not parent or not os.access(parent, os.W_OK):
            self.skipTest("needs the right to make a cgroup")
        cgroup = parent / f"allot-test-{os.getpid()}"
        cgroup.mkdir()
        self.addCleanup(lambda: until(lambda: not (cgroup / "cgroup.procs").read_text())
                        and cgroup.rmdir())
        if not (cgroup / "cpuset.cpus").exists():
            self.skipTest("needs the cpuset controller")
        for name in "cpuset.cpus", "cpuset.mems":
            if (parent / name).exists():
                (cgroup / name).write_text((parent / name).read_text())
        return cgroup


main(lacks_two_cpus())
