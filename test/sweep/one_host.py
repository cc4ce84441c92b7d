#!/usr/bin/python3
"""`allot sweep` and `allot history` on this machine."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys
import unittest
import xml.etree.ElementTree as ElementTree
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "python"))
from fixtures import PATIENCE, lacks_cores, main, scratch_folder, until  # noqa: E402


class SweepCase(unittest.TestCase):
    def setUp(self):
        self.folder = scratch_folder(self.addCleanup)
        self.environment = os.environ | {"ALLOT_RUNTIME_DIR": str(self.folder / "run")}

    def start(self, *words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen(["allot", *words], cwd=self.folder, env=self.environment,
                                text=True, **options)

    def allot(self, *words, code=0):
        process = self.start(*words)
        self.out, self.err = process.communicate(timeout=PATIENCE)
        self.assertEqual(process.returncode, code, self.out + self.err)
        return self.out

    def write(self, *lines):
        (self.folder / "tasks").write_text("".join(f"{line}\n" for line in lines))

    def sweep(self, *options, code=0):
        return sorted(self.allot("sweep", *options, "tasks", code=code).splitlines())

    def history(self):
        return json.loads(self.allot("history", "--journal", "tasks.journal", "--json"))["tasks"]


class Sweeps(SweepCase):
    def test_a_second_run_does_only_what_has_not_succeeded_even_among_new_lines(self):
        lines = ["echo a", "echo b; test -e mended", "echo a"]
        self.write(*lines)
        self.assertEqual(self.sweep(code=1), ["a", "a", "b"])
        self.assertIn("line 2: echo b; test -e mended: exit code 1", self.err)
        (self.folder / "mended").touch()
        self.write("echo new", *lines, "echo a")
        self.assertEqual(self.sweep(), ["a", "b", "new"])
        self.assertEqual(self.sweep(), [])
        self.assertEqual(len(self.sweep("--fresh")), 5)

    def test_each_line_has_its_own_needs(self):
        self.write("nproc", "-c 1 -- echo one $(nproc)", "-n 2 -c 1 -J pair -- echo $ALLOT_RANK")
        self.assertEqual(self.sweep("-c", "2"), ["0", "1", "2", "one 1"])
        self.assertEqual({task["name"]: task["cpus"] for task in self.history()},
                         {"tasks:1": 2, "tasks:2": 1, "pair": 2})

    def test_a_file_as_people_save_it_is_the_same_file(self):
        self.write("echo a", "-c 1 -- echo b")
        self.sweep()
        text = "# tasks\r\n\r\n  echo a \t\r\n-c  1\t--   echo b"
        for saved in (text.encode("utf-8-sig"), text.encode("utf-16"),
                      text.replace("\n", "").encode()):
            (self.folder / "tasks").write_bytes(saved)
            self.assertEqual(self.sweep(), [])
            self.assertIn("2 of 2 tasks succeeded", self.err)

    def test_a_bad_line_is_refused_by_its_number_before_anything_runs(self):
        for line, cause in (("-c 1 true", "followed by --"), ("--cores 1 -- true", "--cores"),
                            ("-c many -- true", "--cpus-per-slot"), ("-t soon -- true", "--time"),
                            ("--launcher ssh -- true", "launchers"), ("true \\", "backslash"),
                            ("true\0", "zero byte"), ("x" * 200_000, "longer than")):
            with self.subTest(line[:20]):
                self.write("touch ran", "", line)
                self.sweep(code=2)
                self.assertRegex(self.err, f"tasks, line 3: .*{cause}")
                self.assertEqual({path.name for path in self.folder.glob("[rt][a]*")}, {"tasks"})

    def test_a_failure_is_tried_again_only_with_retries_and_keeps_its_logs(self):
        self.write("echo try $ALLOT_ATTEMPT; test $ALLOT_ATTEMPT = 3", "-N 99 -- true")
        self.sweep("--output", "logs/{n}", code=1)
        self.assertIn("see logs/1", self.err)
        self.assertIn("line 2: true: refused", self.err)
        self.sweep("--output", "logs/{n}", "--retries", "2", code=1)
        self.assertEqual({log.name: log.read_text() for log in (self.folder / "logs").iterdir()},
                         {"1": "try 3\n", "1.~1~": "try 1\n", "1.~2~": "try 1\n",
                          "1.~3~": "try 2\n"})

    def test_output_comes_in_one_piece_however_long(self):
        self.write(*(f"yes {word} | head -n 500000" for word in "ab"))
        self.assertIn(self.allot("sweep", "tasks").replace("\n", ""),
                      ("a" * 500000 + "b" * 500000, "b" * 500000 + "a" * 500000))

    def test_a_task_whose_output_is_lost_is_not_done(self):
        self.write("echo result")
        with open("/dev/full", "w") as full, self.start("sweep", "tasks", stdout=full) as sweep:
            self.assertIn("cannot write the output", sweep.communicate()[1])
        self.assertEqual(self.sweep(), ["result"])

    def test_it_goes_on_after_a_signal_and_admits_no_second_sweep(self):
        self.write("echo a", "-c 2 -- touch began; test -e again || sleep 600")
        for number, code in (signal.SIGTERM, 3), (signal.SIGINT, 130), (signal.SIGKILL, -9):
            (self.folder / "began").unlink(missing_ok=True)
            with self.start("sweep", "tasks") as first:
                until((self.folder / "began").exists)
                self.sweep(code=2)
                self.assertIn(f"in use, by process {first.pid}", self.err)
                first.send_signal(number)
                self.assertEqual(first.wait(PATIENCE), code)
        (self.folder / "again").touch()
        self.assertEqual(self.sweep(), [])
        self.assertIn("2 of 2 tasks succeeded (1 in earlier runs)", self.err)

    def test_a_terminal_gets_a_bar_with_an_estimate(self):
        self.write(*["sleep 0.3"] * 6)
        ours, theirs = pty.openpty()
        with self.start("sweep", "tasks", stderr=theirs) as sweep:
            sweep.wait(PATIENCE)
        self.assertRegex(os.read(ours, 1 << 16).decode(), r"\r\[#+ +\] . of 6 done.* to go")
        os.close(ours), os.close(theirs)


class Journals(SweepCase):
    def test_damage_costs_only_the_lines_that_it_touches(self):
        self.write("echo a", "echo b", "echo c")
        self.sweep("-c", "2")
        journal = self.folder / "tasks.journal"
        head, a, b, c = (line for line in journal.read_text().splitlines()
                         if "capacity" not in line)
        journal.write_text(f"{head}\n{a[:20]}{chr(0) * 500}{b}\n{c[:30]}")
        self.assertEqual(self.sweep(), ["a", "c"])
        self.assertEqual(len(self.history()), 3)

    def test_version_1_opens(self):
        shutil.copyfile(Path(__file__).with_name("version-1.journal"),
                        self.folder / "tasks.journal")
        self.write("echo a", "echo a", "-c 2 -- echo b", "echo c; exit 3", "echo d")
        self.assertEqual([(task["state"], task["exit_code"]) for task in self.history()],
                         [("succeeded", 0)] * 3 + [("failed", 3)])
        self.assertEqual(self.sweep(code=1), ["c", "d"])

    def test_another_file_is_refused_and_left_alone(self):
        self.write("true")
        for text, cause in ("results\n", "not a journal"), ('{"allot_journal":2}\n', "version 2"):
            (self.folder / "other").write_text(text)
            self.sweep("--journal", "other", "--fresh", code=2)
            self.assertIn(cause, self.err)
            self.assertEqual((self.folder / "other").read_text(), text)


class History(SweepCase):
    def test_it_knows_what_each_task_used_and_which_asked_for_too_much(self):
        busy = ("import time; data = b'x' * (100 << 20); "
                "all(time.process_time() < 0.5 for _ in iter(int, 1))")
        self.write(f'-J "<busy>" -- {sys.executable} -c "{busy}"',
                   "-J idle -c 2 --mem 1G -- sleep 1.1", "-J killed -- kill -9 $$")
        self.sweep(code=1)
        tasks = {task["name"]: task for task in self.history()}
        self.assertTrue(0.5 <= tasks["<busy>"]["cpu_seconds"] < 2, tasks)
        self.assertTrue(100 <= tasks["<busy>"]["peak_memory_mib"] < 150, tasks)
        self.assertGreater(tasks["idle"]["end"] - tasks["idle"]["start"], 1)
        self.assertEqual(tasks["killed"]["exit_code"], 137)
        self.allot("history", "--journal", "tasks.journal", "--svg", "tasks.svg")
        self.assertRegex(self.out, r"CPUs used:\n  idle: 0.0 of 2 CPUs.*\n.*memory used:\n  idle: ")
        tips = ElementTree.parse(self.folder / "tasks.svg").findall(".//{*}title")
        self.assertEqual({tip.text.split(":")[0] for tip in tips}, tasks.keys())

    def test_a_server_remembers_its_tasks_and_why_says_how_they_ended(self):
        self.allot("run", "--", "sh", "-c", "allot exec -J bad -- sh -c 'exit 3'; allot why bad; "
                   "echo true | allot sweep -; allot history")
        self.assertRegex(self.out, r"failed: exit code 3 after .* on .*, CPUs \d.* MiB")
        self.assertRegex(self.out, r"bad +failed .*\nstdin:1 +succeeded")


if __name__ == "__main__":
    main(lacks_cores())
