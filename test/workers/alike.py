#!/usr/bin/python3 -B
"""A task's environment, directory, streams and exit code are the same on every node."""

import os
import subprocess
import sys

from worker_case import WorkerCase, main, support

import allot
from inside import (NODES, OTHER, OWN, both_ways, by_exec, by_executor, finish, outcome,
                    start_exec)

PROLOG = """#!/bin/sh
            mkdir -p "$HOME/tmp-$SLURMD_NODENAME"
            echo "export TMPDIR=$HOME/tmp-$SLURMD_NODENAME"
            echo "export LOCAL_SCRATCH=/scratch/$SLURMD_NODENAME"
            echo "print Welcome" """
THREADS = min(map(len, support.cores()))


def variables(text):
    return dict(entry.split("=", 1) for entry in os.fsdecode(text).split("\0") if entry)


def environments(changes):
    """Of a command by each way, and of a call, when the submitter has made these changes."""
    for name, value in changes.items():
        os.environ.pop(name) if value is None else os.environ.update({name: value})
    found = {key: variables(out) for key, (_, out, _) in both_ways("exec env -0").items()}
    with allot.Executor(cores=1) as executor:
        return found | {("call", node): executor.using(hosts=node).submit(
            lambda: dict(os.environ)).result() for node in NODES}


class Alike(WorkerCase):
    site = dict(settings={"TaskProlog": "{etc}/prolog"}, files={"prolog": PROLOG})
    job_options = "--array=7 --ntasks=2 --cpus-per-task=2 --output=slurm-%j.out"
    job_environment = dict(OMP_NUM_THREADS="64", GOMP_CPU_AFFINITY="0-1", OMP_PLACES="{0},{1}",
                           DROPPED="by the submitter")

    def assert_variables(self, found, expected):
        self.assert_all({key: {name: environment.get(name) for name in expected}
                         for key, environment in found.items()}, expected)

    def test_the_environment_is_the_submitters_and_the_first_jobs(self):
        changes = dict(DROPPED=None, EMPTY="", ODD=os.fsdecode(b"a b=c,'d'\n\xff"),
                       LONG="x" * 99999)
        self.assert_variables(self.call(environments, changes), changes | dict(
            SLURM_ARRAY_TASK_ID="7", SLURM_SUBMIT_DIR=str(self.slurm.home),
            SLURM_JOB_ID=self.job.id))

    def test_what_describes_a_node_or_a_slot_is_that_of_the_task(self):
        found = self.call(environments, {})
        self.assert_variables(found, dict(OMP_NUM_THREADS=str(THREADS), GOMP_CPU_AFFINITY=None,
                                          OMP_PLACES=None))
        for (way, node), environment in found.items():
            with self.subTest(way=way, node=node):
                self.assertEqual(environment["LOCAL_SCRATCH"], f"/scratch/{node}")
                self.assertEqual(environment["TMPDIR"], f"{self.slurm.home}/tmp-{node}")
                self.assertEqual(environment.get("SLURMD_NODENAME", node), node)

    def test_fewer_threads_are_inherited_and_what_is_given_for_the_task_wins(self):
        def driver():
            show = "echo $OMP_NUM_THREADS $LOCAL_SCRATCH"
            given = by_executor(show, env=dict(OMP_NUM_THREADS="9", LOCAL_SCRATCH="mine"))
            wide = by_exec("echo $OMP_NUM_THREADS", "-c 2")
            os.environ["OMP_NUM_THREADS"] = "1"
            return given, wide, by_exec("echo $OMP_NUM_THREADS", "-c 2")
        given, wide, narrowed = self.call(driver)
        self.assert_all(given, (0, b"9 mine\n", b""))
        self.assert_all(wide, (0, b"%d\n" % (2 * THREADS), b""))
        self.assert_all(narrowed, (0, b"1\n", b""))

    def test_slurms_counts_describe_the_task_or_are_absent(self):
        def driver():
            for node in NODES:
                assert finish(start_exec(f"-w {node} -n 2", f"env -0 >{node}.$ALLOT_RANK"))[0] == 0
        self.call(driver)
        names = {}
        for node, rank in ((node, rank) for node in NODES for rank in "01"):
            found = variables((self.folder / f"{node}.{rank}").read_bytes())
            true = dict(
                PROCID=rank, LOCALID=rank, NODEID="0", NTASKS="2", NPROCS="2", TASKS_PER_NODE="2",
                STEP_NUM_TASKS="2", STEP_TASKS_PER_NODE="2", NNODES="1", JOB_NUM_NODES="1",
                STEP_NUM_NODES="1", NODELIST=node, JOB_NODELIST=node, STEP_NODELIST=node,
                CPUS_PER_TASK=str(THREADS), CPUS_ON_NODE=str(2 * THREADS))
            present = {name: found[f"SLURM_{name}"] for name in true if f"SLURM_{name}" in found}
            self.assertEqual(present, {name: true[name] for name in present}, node)
            self.assertEqual((found["ALLOT_RANK"], found["ALLOT_SIZE"]), (rank, "2"))
            names[node] = set(present)
        self.assert_all(names, names[OWN])

    def test_the_directory_and_the_umask_are_the_submitters(self):
        def driver():
            os.umask(0o027)
            return both_ways("pwd -P; umask")
        self.assert_all(self.call(driver), (0, b"%s\n0027\n" % bytes(self.folder), b""))

    def test_a_task_fails_where_its_directory_is_missing(self):
        def driver(folder):
            os.chdir(folder)
            with allot.Executor(cores=1) as executor:
                calls = [outcome(executor.using(hosts=node).submit(os.getcwd)) for node in NODES]
            return calls, both_ways("echo ran")
        folder = self.slurm.on_n0 / "work"
        folder.mkdir()
        calls, commands = self.call(driver, folder)
        self.assertEqual(calls[0], str(folder))
        self.assertLessEqual(set(calls[1:]), {"TaskFailed", "FileNotFoundError"})
        for (way, node), (code, out, err) in commands.items():
            self.assertEqual((code == 0, out or b""), (True, b"ran\n") if node == OWN
                             else (False, b""), (way, node))
            if way == "by_exec" and node != OWN:
                self.assertIn(bytes(folder), err)

    def test_exit_codes_come_with_no_words_of_a_launcher(self):
        def driver():
            return [(by_exec(script), by_executor(script))
                    for script in ("exit 3", "exit 137", "kill -KILL $$", "kill -TERM $$")]
        for ends, codes in zip(self.call(driver), [(3, 3), (137, 137), (137, -9), (143, -15)]):
            for by_node, code in zip(ends, codes):
                self.assert_all(by_node, (code, b"", b""))

    def test_a_program_that_cannot_be_run_has_the_code_that_a_shell_gives(self):
        def driver():
            open("text", "w").close()
            return {node: [subprocess.call(["allot", "exec", "-w", node, "-n1", "--", name])
                           for name in ("./text", "./absent")] for node in NODES}
        self.assert_all(self.call(driver), [126, 127])

    def test_streams_carry_any_bytes_and_stay_apart(self):
        def driver(data):
            return {key: end == (0, data, data + b"end")
                    for key, end in both_ways("tee /dev/stderr; printf end >&2", data).items()}
        self.assert_all(self.call(driver, os.urandom(1_000_000)), True)

    def test_output_is_kept_when_a_task_opens_its_streams_again(self):
        script = "echo 1; echo 2 >/dev/stdout; echo 3 >&2; echo 4 >/dev/stderr"
        self.assert_all(self.call(both_ways, script), (0, b"1\n2\n", b"3\n4\n"))

    def test_exec_leaves_input_that_its_program_does_not_read(self):
        def driver():
            loop = 'while read -r node; do allot exec -w "$node" -n 1 -- hostname; done'
            return subprocess.check_output(loop, shell=True, text=True,
                                           input="".join(f"{node}\n" for node in NODES))
        self.assertEqual(tuple(self.call(driver).split()), NODES)

    def test_a_rank_ends_when_nobody_reads_its_output_any_more(self):
        def driver():
            loop = 'for node; do allot exec -w "$node" -n 1 -- yes | head -n 1; done'
            return subprocess.check_output(["sh", "-c", loop, "sh", *NODES])
        self.assertEqual(self.call(driver), b"y\n" * len(NODES))

    def test_what_a_function_prints_goes_to_the_drivers_streams(self):
        def chatter(node):
            print("out", node)
            print("err", node, file=sys.stderr)
            return node

        def driver():
            with allot.Executor(cores=1) as executor:
                return tuple(executor.using(hosts=node).submit(chatter, node).result()
                             for node in NODES)
        running = self.begin(driver)
        self.assertEqual(running.result(), NODES)
        self.assertEqual(running.out.splitlines(), [f"out {node}" for node in NODES])
        self.assertEqual(running.err.splitlines(), [f"err {node}" for node in NODES])

    def test_a_task_that_signals_its_process_group_harms_no_other(self):
        def driver():
            os.setpgid(0, 0)
            neighbours = {node: start_exec(f"-w {node} -n 1", "echo up; cat", stdin=subprocess.PIPE)
                          for node in NODES}
            for neighbour in neighbours.values():
                neighbour.stdout.readline()
            ends = both_ways("kill -KILL 0")
            return ({code for code, _, _ in ends.values()},
                    {node: finish(process, b"alive") for node, process in neighbours.items()})
        codes, neighbours = self.call(driver)
        self.assertEqual(codes, {137, -9})
        self.assert_all(neighbours, (0, b"alive", b""))

    def test_the_first_rank_to_fail_ends_those_on_other_nodes(self):
        def driver():
            return finish(start_exec("-N 3", f"[ $(hostname) != {OTHER} ] || exit 5; sleep 600"))
        self.assertEqual(self.call(driver)[0], 5)


if __name__ == "__main__":
    main()
