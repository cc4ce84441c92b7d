#!/usr/bin/python3
"""The executor's retries, journal, records, initializer, chunks, output files and task graphs."""

import os
import time

from executor import TaskCase, setUpModule  # noqa: F401
from fixtures import lacks_cores, main

import allot


class Tasks(TaskCase):
    def test_a_task_is_tried_again_with_all_its_input(self):
        def third_time(path, data):
            with open(path, "a") as file:
                print(file=file, flush=True)
                return len(data) if file.tell() == 3 else 1 / 0

        future = self.executor.using(retries=2, name="flaky").submit(
            third_time, self.folder / "a", bytes(3 << 20))
        self.assertEqual((future.result(), future.record.attempt, future.record.name),
                         (3 << 20, 3, "flaky"))
        with self.assertRaises(ZeroDivisionError):
            self.executor.using(retries=1).submit(third_time, self.folder / "b", b"").result()

    def test_results_and_exceptions_have_their_records(self):
        def spin():
            start = time.process_time()
            while time.process_time() < start + 0.2:
                pass

        for executor in self.executor, self.executor.using(reuse=True):
            for _ in range(3):
                (future := executor.submit(spin)).result()
                self.assertTrue(0.2 <= future.record.cpu_seconds < 0.4, future.record)
        record = self.executor.using(gpus=1).submit_command(["false"]).exception().record
        self.assertEqual((record.state, record.exit_code, record.gpus), ("failed", 1, 1))

    def test_chunks_share_a_process_and_keep_their_order(self):
        results = list(self.executor.map(lambda a, b: (a + b, os.getpid()), range(20), range(20),
                                         chunksize=10))
        self.assertEqual([total for total, _ in results], list(range(0, 40, 2)))
        self.assertEqual(len({pid for _, pid in results}), 2)
        self.assertEqual(list(self.executor.using(ranks=2).map(abs, [-1, -2, -3], chunksize=2)),
                         [[1, 1], [2, 2], [3, 3]])

    def test_an_initializer_runs_once_in_each_process(self):
        def remember(data):
            os.environ["SEEN"] = os.environ.get("SEEN", "") + f"{len(data)};"

        with allot.Executor(initializer=remember, initargs=[bytes(1 << 21)]) as executor:
            self.assertEqual(set(executor.map(lambda _: os.environ["SEEN"], range(20))),
                             {f"{1 << 21};"})
        with allot.Executor(initializer=lambda: 1 / 0) as executor:
            for _ in range(3):
                self.assertIsInstance(executor.submit(int).exception(), ZeroDivisionError)

    def test_output_goes_to_a_file_for_each_task(self):
        executor = self.executor.using(output=self.folder / "logs/{n}.txt")
        executor.submit(print, "from a call").result()
        executor.submit_command(["sh", "-c", "echo out; echo error >&2"]).result()
        self.assertEqual([log.read_text() for log in sorted((self.folder / "logs").iterdir())],
                         ["from a call\n", "out\nerror\n"])
        failure = self.executor.using(output="/dev/null/{n}").submit(print).exception()
        self.assertIn("could not be written", failure.reason)

    def test_futures_as_arguments_make_a_graph(self):
        gate = self.occupy()
        parts = [self.executor.submit(lambda n, _: n * n, n, gate) for n in range(3)]
        total = self.executor.submit(lambda parts: sum(parts["all"]), parts={"all": parts})
        after = self.executor.using(after=[total]).submit_command(["true"])
        unwanted = self.executor.submit(int, total)
        orphan = self.executor.submit(int, self.executor.submit(int, unwanted))
        self.assertTrue(unwanted.cancel())
        self.assertFalse(after.done() or after.running())
        self.release()
        self.executor.shutdown()
        self.assertEqual((total.result(0), after.result(0).returncode), (5, 0))
        self.assertIsInstance(orphan.exception(0), allot.DependencyFailed)


class Journal(TaskCase):
    SCRIPT = """
        import dataclasses
        @dataclasses.dataclass
        class Job:
            size: int
        FACTOR = {factor}
        def work(job, words):
            os.write(1, b"ran %d\\n" % job.size)
            assert job.size != {fails}
            return job.size * FACTOR
        with allot.Executor(journal={journal!r}) as executor:
            parts = [executor.submit(work, Job(size), {{"a", "b", "c"}}) for size in (1, 1, 2)]
            text = executor.submit_command(["sh", "-c", "echo $$"], capture_output=True)
            total = executor.submit(sum, parts)
        print("total", total.exception() and "failed" or total.result(), int(text.result().stdout))
        """

    def run_with(self, factor=10, fails="int(os.environ['FAILS'])", env="0", before=""):
        *ran, total = self.run_script(before + self.SCRIPT.format(
            factor=factor, fails=fails, journal=str(self.folder / "journal")), env={"FAILS": env})
        return sorted(ran), *total.split()[1:]

    def test_a_second_run_gets_stored_results_unless_the_function_has_changed(self):
        ran, total, pid = self.run_with(env="2")
        self.assertEqual((ran, total), (["ran 1", "ran 1", "ran 2"], "failed"))
        self.assertEqual(self.run_with(before="\n\n"), (["ran 2"], "40", pid))
        self.assertEqual(self.run_with(), ([], "40", pid))
        self.assertEqual(self.run_with(factor=2), (["ran 1", "ran 1", "ran 2"], "8", pid))

    def test_a_journal_that_is_in_use_is_refused(self):
        with allot.Executor(journal=self.folder / "journal"):
            with self.assertRaisesRegex(allot.Error, "is in use"):
                allot.Executor(journal=self.folder / "journal")


if __name__ == "__main__":
    main(lacks_cores())
