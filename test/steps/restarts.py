#!/usr/bin/python3 -B
"""What runs or waits goes on when allotd is restarted or killed.

ALLOT_KILLS says how often the last test kills it.
"""

import json
import os
import random
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "launchers"))
import support  # noqa: E402
from support import ALLOT, PATIENCE, until  # noqa: E402

KILLS = int(os.environ.get("ALLOT_KILLS", "25"))
UNTIL_GO = "touch up; until [ -e go ]; do sleep 0.05; done"
WORKFLOW = """
import allot, collections, os
with allot.Executor(server="uri") as pool:
    waiting, count = collections.deque(), 0
    while not os.path.exists("enough"):
        waiting.append(pool.submit_command(["flock", "--nonblock", "core", "sh", "-c",
                                            f"echo {count} >> trace; sleep 0.0{count % 4}"]))
        count += 1
        if len(waiting) == 8:
            waiting.popleft().result()
    for task in waiting:
        task.result()
print(count)
"""


class Restarts(support.Case):
    def setUp(self):
        super().setUp()
        self.environment.update(ALLOT_SERVER=str(self.folder / "uri"), ALLOT_RESTART_TIMEOUT="",
                                PYTHONPATH=str(support.SOURCE / "python"),
                                PATH=f"{Path(ALLOT).parent}:{self.environment['PATH']}")
        self.write("cluster.yaml",
                   f"version: 1\nnodes: {{hosts: {socket.gethostname()}, cores: 1}}\n")
        self.serve()

    def serve(self, state="state.db"):
        self.daemon, _ = self.allotd("--cluster", "cluster.yaml", "--state", state, "--grace", "1",
                                     "--quiet")

    def stop(self, how=signal.SIGKILL):
        self.daemon.send_signal(how)
        self.daemon.wait(PATIENCE)

    def restart(self, how=signal.SIGKILL):
        self.stop(how)
        self.serve()

    def listed(self, what):
        return json.loads(self.run_to_end(ALLOT, "status", "--json"))[what]

    def run_until_go(self, *options, **more):
        step = self.start(ALLOT, "exec", *options, "--", "sh", "-c", UNTIL_GO, **more)
        until((self.folder / "up").exists)
        return step

    def test_a_step_runs_on_and_waiters_keep_their_order(self):
        step = self.run_until_go()
        waiters = []
        for name in "abc":
            waiters.append(self.start(ALLOT, "exec", "--", "sh", "-c", f"echo {name} >> order"))
            until(lambda: len(self.listed("waiting")) == len(waiters))
        for how in signal.SIGTERM, signal.SIGKILL, signal.SIGTERM:
            self.restart(how)
            self.run_to_end(ALLOT, "exec", "--immediate", "--", "true", code=3)
        self.write("go", "")
        self.assertEqual([one.wait(PATIENCE) for one in (step, *waiters)], [0] * 4)
        self.assertEqual((self.folder / "order").read_text().split(), list("abc"))
        self.assertEqual(self.listed("allocations"), [])

    def test_how_a_step_ended_while_the_daemon_was_away_counts(self):
        step = self.start(ALLOT, "exec", "--", "sh", "-c", f"{UNTIL_GO}; touch over; exit 7")
        until((self.folder / "up").exists)
        follower = self.start(ALLOT, "exec", "--after", "1", "--", "touch", "followed")
        until(lambda: self.listed("waiting"))
        self.stop(signal.SIGTERM)
        self.write("go", "")
        until((self.folder / "over").exists)
        self.serve()
        self.assertEqual(step.wait(PATIENCE), 7)
        self.assertNotEqual(follower.wait(PATIENCE), 0)
        self.assertFalse((self.folder / "followed").exists())

    def test_a_release_after_a_restart_stops_the_step(self):
        step = self.run_until_go()
        self.restart()
        self.run_to_end(ALLOT, "release", "1")
        self.assertEqual(step.wait(PATIENCE), 128 + signal.SIGTERM)

    def test_a_waiting_alloc_gets_its_whole_id_or_is_cancelled(self):
        self.run_to_end(ALLOT, "alloc", "-n1")
        cancelled = self.start(ALLOT, "alloc", "-n1")
        until(lambda: self.listed("waiting"))
        served = self.start(ALLOT, "alloc", "-n1", stdout=subprocess.PIPE)
        until(lambda: len(self.listed("waiting")) == 2)
        self.restart(signal.SIGTERM)
        cancelled.send_signal(signal.SIGTERM)
        self.assertEqual(cancelled.wait(PATIENCE), 128 + signal.SIGTERM)
        self.run_to_end(ALLOT, "release", "1")
        self.assertRegex(served.communicate(timeout=PATIENCE)[0], r"^3\.[0-9a-f]{32}\n$")

    def test_an_ephemeral_allocation_lasts_as_long_as_its_shell(self):
        shell = self.start("sh", "-c", f"{ALLOT} alloc -n1 --ephemeral; {UNTIL_GO}")
        until((self.folder / "up").exists)
        self.restart()
        self.run_to_end(ALLOT, "exec", "--id", "1", "--", "sleep", "1.5")
        self.write("go", "")
        shell.wait(PATIENCE)
        self.run_to_end(ALLOT, "exec", "--", "true")

    def test_ranks_end_if_only_a_daemon_with_another_state_comes(self):
        step = self.run_until_go(env={"ALLOT_RESTART_TIMEOUT": "2s"})
        self.stop()
        self.serve("other.db")
        self.assertNotEqual(step.wait(PATIENCE), 0)
        self.assertEqual(self.listed("allocations"), [])

    def test_the_secret_of_an_id_leaves_the_process_list(self):
        whole = self.run_to_end(ALLOT, "alloc", "-n1").strip()
        step = self.run_until_go(f"--id={whole}")
        self.assertIn("--id=1.xxxx", Path(f"/proc/{step.pid}/cmdline").read_text())
        self.write("go", "")
        self.assertEqual(step.wait(PATIENCE), 0)

    def test_kills_lose_repeat_and_reorder_no_task(self):
        trace = self.write("trace", "")
        driver = self.start(sys.executable, "-c", WORKFLOW, stdout=subprocess.PIPE)
        until(lambda: trace.stat().st_size)
        dice = random.Random(1)
        for _ in range(KILLS):
            # Half of the kills come while the client is still finding its way back.
            if size := dice.choice([0, trace.stat().st_size]):
                until(lambda: trace.stat().st_size > size or driver.poll() is not None)
            time.sleep(dice.uniform(0, 0.1))
            self.restart()
        self.write("enough", "")
        count = int(driver.communicate(timeout=PATIENCE)[0])
        self.assertEqual(list(map(int, trace.read_text().split())), list(range(count)))
        # No request was granted a second time either.
        self.assertRegex(self.run_to_end(ALLOT, "alloc", "-n1", "--immediate"), f"^{count + 1}[.]")
        print(f"{count} tasks amid {KILLS} kills")


if __name__ == "__main__":
    support.main(support.lacks("flock"), support.lacks_isolation())
