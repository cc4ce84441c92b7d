#!/usr/bin/python3
"""The Executor on this host: real processes on two real cores."""

import asyncio
import concurrent.futures
import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
import unittest
from pathlib import Path

from fixtures import (PATIENCE, Case, Daemon, Run, assert_no_core_shared, lacks_cores, main,
                      scratch_folder, two_core_host, until)

import allot


def setUpModule():
    daemon = Daemon(unittest.addModuleCleanup, "--grace", "1", cluster=two_core_host())
    os.environ.update(daemon.environment)


def is_idle():
    listing = allot.listing()
    return not listing["allocations"] and not listing["waiting"]


def is_alive(pid):
    return Path(f"/proc/{pid}").exists()


def where():
    return sorted(os.sched_getaffinity(0)), os.environ["CUDA_VISIBLE_DEVICES"]


class TaskCase(Case):
    def setUp(self):
        self.folder = scratch_folder(self.addCleanup)
        self.executor = allot.Executor()
        self.addCleanup(lambda: until(is_idle))
        self.addCleanup(self.executor.terminate)

    def occupy(self, **keywords):
        """Starts a task that runs until `release` is called, and returns its future."""
        fifo = self.folder / "gate"
        os.mkfifo(fifo)
        self.release = lambda: fifo.write_text("")
        future = self.executor.using(**keywords).submit_command(["cat", fifo])
        until(future.running)
        return future


class Functions(TaskCase):
    def test_results_come_in_order(self):
        offset = 10
        self.assertEqual(list(self.executor.map(lambda n: n + offset, range(4))), [10, 11, 12, 13])

    def test_each_has_its_own_cores_gpus_and_memory(self):
        def with_memory():
            number = int(os.environ["ALLOT_ID"])
            slots = subprocess.check_output(["allot", "status", "--json", str(number)], text=True)
            return where(), '"memory_mib":300' in slots

        large = self.executor.using(cores=2, gpus=2, memory=300)
        self.assertEqual(large.submit(with_memory).result(PATIENCE), (([0, 1], "0,1"), True))
        self.occupy(gpus=1)
        self.assertEqual(self.executor.using(gpus=1).submit(where).result(PATIENCE), ([1], "1"))
        self.assertEqual(self.executor.submit(where).result(PATIENCE), ([1], ""))

    def test_ranks_give_a_list(self):
        pair = self.executor.using(ranks=2, gpus=1)
        self.assertEqual(pair.submit(where).result(PATIENCE), [([0], "0"), ([1], "1")])
        self.assertEqual(self.executor.using(ranks=1).submit(int).result(PATIENCE), [0])
        bulky = pair.submit(lambda data: data + os.environb[b"ALLOT_RANK"], bytes(3_000_000))
        self.assertEqual(bulky.result(PATIENCE), [bytes(3_000_000) + b"0", bytes(3_000_000) + b"1"])

    def test_an_exception_comes_back_with_its_traceback(self):
        def fail_on_rank_1():
            if os.environ["ALLOT_RANK"] == "1":
                raise KeyError("missing")
            time.sleep(2 * PATIENCE)

        error = self.executor.using(ranks=2).submit(fail_on_rank_1).exception(PATIENCE)
        self.assertIsInstance(error, KeyError)
        self.assertIn("in fail_on_rank_1", str(error.__cause__))

    def test_what_goes_wrong_fails_alone(self):
        def raise_unpicklable():
            raise ValueError(threading.Lock())

        rows = [(lambda: ctypes.string_at(0), allot.TaskFailed, "SIGSEGV"),
                (lambda: os._exit(0), allot.TaskFailed, "without returning"),
                (lambda: sys.exit(3), SystemExit, "3"),
                (lambda: threading.Lock(), TypeError, "cannot pickle"),
                (threading.Lock().acquire, TypeError, "cannot pickle"),
                (raise_unpicklable, RuntimeError, "ValueError: <unlocked")]
        futures = [self.executor.submit(function) for function, _, _ in rows]
        bystander = self.executor.submit(pow, 2, 10)
        for future, (_, kind, text) in zip(futures, rows):
            with self.subTest(text), self.assertRaisesRegex(kind, text):
                future.result(PATIENCE)
        self.assertEqual(bystander.result(PATIENCE), 1024)

    def test_prints_and_the_drivers_modules(self):
        (self.folder / "helper.py").write_text("def shout(): print('loud'); return 7")
        script = self.start(f"""
            sys.path.append({str(self.folder)!r})
            import helper
            print(allot.Executor().submit(helper.shout).result())""", stderr=subprocess.PIPE)
        self.assertEqual(script.communicate(timeout=PATIENCE), ("loud\n7\n", ""))

    def test_await(self):
        async def both():
            loop = asyncio.get_running_loop()
            return await asyncio.gather(self.executor.submit(abs, -1),
                                        loop.run_in_executor(self.executor, abs, -2))

        self.assertEqual(asyncio.run(both()), [1, 2])


class Commands(TaskCase):
    def run_command(self, *words, **options):
        return self.executor.submit_command(words, capture_output=True, **options).result(PATIENCE)

    def test_streams_directory_and_environment(self):
        everything = bytes(range(256)) * 1000
        self.assertEqual(self.run_command("cat", input=everything).stdout, everything)
        self.assertEqual(self.run_command("cat").stdout, b"")
        done = self.run_command("/bin/sh", "-c", 'pwd; echo "$A$TMPDIR" >&2; exit 3', text=True,
                                cwd=self.folder, env={"A": "b=c", "TMPDIR": " d"}, check=False)
        self.assertEqual((done.returncode, done.stdout, done.stderr),
                         (3, f"{self.folder.resolve()}\n", "b=c d\n"))

    def test_words_stay_as_they_are(self):
        words = ["", "a b", "$HOME;*", "\n", "é" * 300, os.fsdecode(b"\xff")]
        self.assertEqual(self.run_command("printf", "%s|", *words).stdout,
                         b"".join(os.fsencode(word) + b"|" for word in words))
        with self.assertRaisesRegex(ValueError, "null character"):
            self.executor.submit_command(["rm", "a\0b"])
        with self.assertRaisesRegex(TypeError, "list of words"):
            self.executor.submit_command("ls -l")

    def test_failures(self):
        rows = [(["sh", "-c", "exit 7"], {}, 7, "exit status 7"),
                (["sh", "-c", "kill -INT $$"], {}, -2, "SIGINT"),
                (["no-such-program"], {"check": False}, 127, "no-such-program"),
                (["true"], {"cwd": "/nonexistent"}, None, "/nonexistent")]
        for words, options, code, text in rows:
            with self.subTest(text):
                with self.assertRaisesRegex(subprocess.CalledProcessError, text) as caught:
                    self.run_command(*words, **options)
                self.assertIn(code, (None, caught.exception.returncode))

    def test_a_refused_task_fails_alone_with_the_reason(self):
        refused = self.executor.using(gpus=3).submit_command(["true"])
        with self.assertRaisesRegex(allot.Impossible, "gpu"):
            refused.result(PATIENCE)
        self.assertEqual(self.run_command("true").returncode, 0)

    def test_a_time_limit_is_enforced_on_a_task_that_ignores_sigterm(self):
        script = "trap '' TERM; setsid sleep 600 & echo $!; wait"
        stubborn = self.executor.using(time=1).submit_command(["sh", "-c", script],
                                                              capture_output=True)
        bystander = self.occupy()
        with self.assertRaisesRegex(allot.TaskStopped, "time limit") as caught:
            stubborn.result(PATIENCE)
        self.assertFalse(any(map(is_alive, map(int, caught.exception.output.split()))))
        self.release()
        self.assertEqual(bystander.result(PATIENCE).returncode, 0)

    def test_no_two_tasks_share_a_core(self):
        script = ("echo $(hostname) cpus=$(taskset -cp $$ | sed 's/.* //') from=$(date +%s.%N) "
                  "to=$(sleep 0.01; date +%s.%N)")
        with allot.Executor(max_waiting=3) as narrow:
            futures = [executor.using(cores=1 + (index % 5 == 0)).submit_command(
                ["sh", "-c", script], capture_output=True, text=True)
                for index in range(20) for executor in (self.executor, narrow)]
        assert_no_core_shared([Run(future.result(PATIENCE).stdout) for future in futures])


class Queueing(TaskCase):
    def test_tasks_wait_in_allots_queue_and_only_so_many(self):
        self.occupy(cores=2)
        with allot.Executor(max_waiting=4) as executor:
            futures = [executor.submit_command(["true"]) for _ in range(50)]
            until(lambda: len(allot.listing()["waiting"]) == 4)
            self.assertEqual(len({each["nspace"] for each in allot.listing()["waiting"]}), 1)
            self.assertFalse(any(future.running() for future in futures))
            self.release()
        self.assertEqual([future.result(0).returncode for future in futures], [0] * 50)
        with self.assertRaisesRegex(RuntimeError, "after shutdown"):
            executor.submit(int)

    def test_a_cancelled_task_never_runs(self):
        touched = self.folder / "touched"
        touched.mkdir()
        futures = {}
        for index in range(200):
            futures[str(index)] = self.executor.submit_command(["touch", touched / str(index)])
            if index % 2:
                allot.listing()
            futures[str(index)].cancel()
        self.assertFalse(concurrent.futures.wait(futures.values(), PATIENCE).not_done)
        self.assertEqual(set(os.listdir(touched)),
                         {name for name, future in futures.items() if not future.cancelled()})

    def test_shutdown_cancels_only_what_waits(self):
        running = self.occupy(cores=2)
        waiting = [self.executor.submit(int) for _ in range(1500)]
        self.assertFalse(running.cancel())
        self.executor.shutdown(wait=False, cancel_futures=True)
        self.assertTrue(all(future.cancelled() for future in waiting))
        until(lambda: not allot.listing()["waiting"])
        self.release()
        self.assertEqual(running.result(PATIENCE).returncode, 0)

    def test_terminate(self):
        running, waiting = self.occupy(cores=2), self.executor.submit(int)
        self.executor.terminate()
        self.assertRegex(str(running.exception(0)), "the executor was terminated")
        self.assertTrue(waiting.cancelled())
        self.assertTrue(is_idle())

    def test_a_callback_may_submit_and_wait(self):
        second = concurrent.futures.Future()
        self.occupy().add_done_callback(
            lambda _: second.set_result(self.executor.submit(abs, -2).result()))
        self.release()
        self.assertEqual(second.result(PATIENCE), 2)


class Endings(Case):
    # Two tasks that only SIGKILL ends, each printing the id of a process that has left its session.
    DRIVER = """
        script = "trap '' INT; setsid sleep 600 & echo $!; wait"
        executor = allot.Executor()
        futures = [executor.submit_command(["sh", "-c", script]) for _ in range(3)]
        """

    def start_driver(self, rest, **options):
        driver = self.start(self.DRIVER + rest, start_new_session=True, **options)
        return driver, [int(driver.stdout.readline()) for _ in range(2)]

    def test_a_killed_drivers_tasks_are_gone_before_their_cores_are_granted(self):
        for kill in os.kill, os.killpg:
            with self.subTest(kill.__name__):
                driver, pids = self.start_driver("futures[2].cancel(); input()")
                until(lambda: not allot.listing()["waiting"])
                successor = allot.allocate_nb(cores=2)
                kill(driver.pid, signal.SIGKILL)
                with successor.result(PATIENCE):
                    self.assertEqual(list(filter(is_alive, pids)), [])

    def test_ctrl_c_ends_the_tasks(self):
        for rest in "with executor: futures[0].result()", "executor.shutdown()", "input()":
            with self.subTest(rest):
                driver, pids = self.start_driver(rest, stderr=subprocess.DEVNULL)
                until(lambda: allot.listing()["waiting"])
                os.killpg(driver.pid, signal.SIGINT)
                self.assertEqual(driver.wait(PATIENCE), -signal.SIGINT)
                self.assertEqual((list(filter(is_alive, pids)), is_idle()), ([], True))

    def test_a_program_ends_after_its_tasks(self):
        lines = self.run_script("""
            future = allot.Executor().submit_command(["echo", "late"])
            future.add_done_callback(lambda _: print("called back"))""")
        self.assertEqual(lines, ["late", "called back"])

    def test_futures_raise_when_the_server_dies(self):
        daemon = Daemon(self.addCleanup, cluster=two_core_host())
        driver, pids = self.start_driver("""
        for call in [future.result for future in futures] + [lambda: executor.submit(int)]:
            try:
                call()
            except allot.Unreachable as error:
                print(error)""", env=daemon.environment | {"ALLOT_RESTART_TIMEOUT": "1s"})
        daemon.process.kill()
        self.assertEqual(self.finish(driver), ["the server has stopped"] * 4)
        self.assertEqual(list(filter(is_alive, pids)), [])

    def test_no_server_or_no_command(self):
        with self.assertRaisesRegex(allot.Unreachable, "/nonexistent"):
            allot.Executor(server="/nonexistent")
        lines = self.run_script("""
            try:
                allot.Executor()
            except allot.Error as error:
                print(error)""", env={"PATH": "/nonexistent"})
        self.assertIn("not on the PATH", lines[0])


if __name__ == "__main__":
    main(lacks_cores())
