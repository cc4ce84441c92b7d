#!/usr/bin/python3 -B
"""A fault in the middle of a queue of tasks fails only what it hits, and never as a success."""

import os
import signal
from pathlib import Path

from processes import processes_on, workers_on
from worker_case import WorkerCase, main, until

import allot
from inside import (BORROWED, NODES, OTHER, OWN, finish, lines_of, outcome, place, start_exec,
                    wait_for)

TASKS = 20
CORES = 2 * len(NODES)
# It holds a lock on its core, which tells a later task there whether it still lives.
TASK = """exec 9>"core-$(hostname)-$(sed -n 's/^Cpus_allowed_list:.//p' /proc/self/status)"
          flock --nonblock 9; [ $? != 1 ] || hostname >>shared
          trap 'exit 0' TERM
          setsid sleep 601 &
          hostname >>ran-$0
          until [ -e go ]; do sleep 0.1; done"""


def fill_and_queue(nodes):
    """Runs TASK by `allot exec` on some nodes, and by an executor on every other core and more."""
    def note(future):
        if future.exception():
            with open("raised", "a") as file:
                print(file=file)

    processes = [start_exec(f"-w {node} -n 1", TASK.replace("$0", node)) for node in nodes]
    wait_for(*(f"ran-{node}" for node in nodes))
    with allot.Executor() as executor:
        futures = [executor.submit_command(["sh", "-c", TASK, str(task)]) for task in range(TASKS)]
        for future in futures:
            future.add_done_callback(note)
        codes = [finish(process)[0] for process in processes]
        Path("exited").touch()
    return codes, [type(future.exception()).__name__ if future.exception() else "done"
                   for future in futures]


class Faults(WorkerCase):
    run_options = "--grace 1"
    job_options = "--no-kill"
    job_environment = dict(ALLOT_WORKER_TIMEOUT="8")

    def setUp(self):
        super().setUp()
        self.gather_nodes()

    def fill(self, *nodes):
        driver = self.begin(fill_and_queue, nodes)
        self.addCleanup((self.folder / "go").touch)
        until(lambda: sum(bool(lines_of(file)) for file in self.folder.glob("ran-*")) == CORES)
        return driver

    def runs(self):
        return [lines_of(self.folder / f"ran-{task}") for task in range(TASKS)]

    def assert_nothing_lost(self, driver):
        (self.folder / "go").touch()
        codes, ends = driver.result()
        self.assertEqual((set(codes), ends), ({0}, ["done"] * TASKS))
        self.assertEqual([len(hosts) for hosts in self.runs()], [1] * TASKS)

    def assert_loses(self, nodes, fault, heal=lambda: None):
        driver = self.fill(*nodes)
        hit = [task for task, hosts in enumerate(self.runs()) if set(hosts) & set(nodes)]
        fault()
        wait_for(self.folder / "exited")
        until(lambda: len(lines_of(self.folder / "raised")) >= len(hit))
        heal()
        (self.folder / "go").touch()
        codes, ends = driver.result()
        self.assertEqual(codes, [125] * len(nodes))
        self.assertEqual([ends[task] for task in hit], ["TaskStopped"] * len(nodes))
        # The fault freed their cores, so one more start for each may have been on its way.
        others = [(ends[task], hosts) for task, hosts in enumerate(self.runs())
                  if task not in hit and (ends[task], len(hosts)) != ("done", 1)]
        self.assertLessEqual(len(others), 2 * len(nodes), others)
        for other in others:
            self.assertIn(other, [("TaskStopped", []), *(("TaskStopped", [n]) for n in nodes)])
        self.assertEqual(lines_of(self.folder / "shared"), [])
        for node in nodes:
            until(lambda: all(process.words != ("sleep", "601")
                              for process in processes_on(self.slurm, node)))

    def plug(self, plugged):
        for node in OTHER, BORROWED:
            self.slurm.network.plug(node, plugged)

    def drained(self):
        return {entry["node"] for entry in self.job.json("status")["drained"]}

    def hostname_on(self, node):
        return self.job.run("allot", "exec", "-w", node, "-n1", "--", "hostname").split()[-1]


class PassingFaults(Faults):
    """The job has all its nodes again afterwards."""

    def test_a_killed_worker_of_the_first_job_is_started_again(self):
        workers = [worker for node in (OWN, OTHER) for worker in workers_on(self.slurm, node)]
        self.assert_loses([OWN, OTHER], lambda: [one.signal(signal.SIGKILL) for one in workers])
        self.assertEqual([self.hostname_on(node) for node in (OWN, OTHER)], [OWN, OTHER])

    def test_a_borrowed_node_goes_back_when_its_worker_is_killed(self):
        [further], [worker] = self.job.further_jobs(), workers_on(self.slurm, BORROWED)
        self.assert_loses([BORROWED], lambda: worker.signal(signal.SIGKILL))
        until(lambda: further not in self.job.further_jobs())

    def test_a_further_job_is_cancelled(self):
        self.assert_loses([BORROWED], lambda: self.slurm.run("scancel", *self.job.further_jobs()))

    def test_a_short_cut_sets_nodes_aside_and_loses_nothing(self):
        driver = self.fill(OTHER, BORROWED)
        self.addCleanup(self.plug, True)
        self.plug(False)
        until(lambda: self.drained() == {OTHER, BORROWED})
        (self.folder / "go").touch()
        self.plug(True)
        self.assert_nothing_lost(driver)
        until(lambda: not self.drained())

    def test_tasks_go_round_a_node_that_is_set_aside_or_wait_for_it_in_their_order(self):
        def driver():
            with allot.Executor(cores=1) as executor:
                for task in range(4):
                    executor.using(hosts=OTHER, cores=2).submit_command(
                        ["sh", "-c", f"echo {task} >>order"])
                hosts = set(executor.map(lambda _: place()[0], range(2 * CORES)))
                Path("went-round").touch()
            return hosts, lines_of("order")
        self.addCleanup(self.slurm.network.plug, OTHER, True)
        self.slurm.network.plug(OTHER, False)
        until(lambda: self.drained() == {OTHER})
        running = self.begin(driver)
        wait_for(self.folder / "went-round")
        self.slurm.network.plug(OTHER, True)
        self.assertEqual(running.result(), ({OWN, BORROWED}, list("0123")))

    def test_a_long_cut_loses_what_ran_there_and_the_first_jobs_node_returns(self):
        self.addCleanup(self.plug, True)
        self.assert_loses([OTHER, BORROWED], lambda: self.plug(False), lambda: self.plug(True))
        self.assertEqual(self.hostname_on(OTHER), OTHER)

    def test_tasks_and_their_time_limits_need_no_controller(self):
        def overstay():
            script = "exec 9>$(hostname); flock 9; trap '' TERM; sleep 600"
            return (finish(start_exec("-N 3 -t 1s", script))[0],
                    finish(start_exec("-N 3", "flock --nonblock $(hostname) true"))[0])
        driver = self.fill(OTHER, BORROWED)
        self.slurm.stop_controller()
        self.addCleanup(self.slurm.start_controller)
        self.assert_nothing_lost(driver)
        self.assertEqual(self.call(overstay), (137, 0))

    def test_time_limits_hold_while_the_submitter_is_suspended(self):
        script = "trap '' TERM; echo >>up; sleep 600"

        def submit():
            os.setpgid(0, 0)
            processes = [start_exec(f"-w {node} -n 1 -t 2s", script) for node in NODES]
            with allot.Executor(cores=1, time=2) as executor:
                futures = [executor.using(hosts=node).submit_command(["sh", "-c", script])
                           for node in NODES]
                Path("group").write_text(str(os.getpid()))
            return [finish(process)[0] for process in processes], list(map(outcome, futures))

        submitter = self.begin(submit)
        until(lambda: len(lines_of(self.folder / "up")) == CORES)
        [group] = until(lambda: lines_of(self.folder / "group"))
        self.slurm.kill("STOP", "--", f"-{group}")
        try:
            self.job.run("allot", "exec", "-N3", "--", "true")
        finally:
            self.slurm.kill("CONT", "--", f"-{group}")
        self.assertEqual(submitter.result(), ([137] * 3, ["TaskStopped"] * 3))


class LastingFault(Faults):
    def test_slurm_sets_a_node_of_the_first_job_and_a_borrowed_one_down(self):
        self.assert_loses([OTHER, BORROWED], lambda: self.slurm.run(
            "scontrol", "update", "NodeName=n[1-2]", "State=DOWN", "Reason=test", root=True))


if __name__ == "__main__":
    main()
