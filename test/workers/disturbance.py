"""The faults that the referee causes in a running job."""

import collections
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from checker import Loss
from processes import crash, workers_on
from worker_case import private_slurm, support

# ALLOT_WORKER_TIMEOUT: the seconds of silence after which a node is lost.
TIMEOUT = 8
# How long after a fault has been mended its news may still arrive.
AFTERMATH = TIMEOUT + 2
REMOTE = private_slurm.NODES[1:]
CONTROLLER, DRIVER = "controller", "driver"


class Disturbance:
    """Faults overlap, unless they need the same node, the controller or the driver.

    Each runs on a thread, so that a slow command of Slurm's cannot make a short cut a long one.
    """

    def __init__(self, slurm, job, driver, seed):
        self.slurm, self.job, self.driver = slurm, job, driver
        self.random = random.Random(seed)
        # Each fault, what lists its possible targets, and the least and the most that it lasts.
        self.kinds = [(self.kill_worker, self.any_node, 1, 1),
                      (self.freeze_worker, self.any_node, 1, 1.5 * TIMEOUT),
                      (self.kill_node, self.remote_node, 1, 1.25 * TIMEOUT),
                      (self.set_node_down, self.node_and_controller, 1, 2),
                      (self.cut_briefly, self.remote_node, 0.5, 0.3 * TIMEOUT),
                      (self.cut_for_long, self.remote_node, 0.5 * TIMEOUT, 1.25 * TIMEOUT),
                      (self.stop_controller, lambda: [[CONTROLLER]], 1, 6),
                      (self.cancel_further_job, self.further_job, 1, 1),
                      (self.suspend_driver, lambda: [[DRIVER]], 1, 1.25 * TIMEOUT)]
        self.threads, self.faults = ThreadPoolExecutor(len(self.kinds)), []
        self.due, self.busy = [], set()
        self.losses, self.pauses, self.log, self.counts = [], [], [], collections.Counter()

    def has_tried_all(self):
        return len(self.counts) == len(self.kinds)

    def begin_one(self):
        """Every kind comes once in each round, in a seeded order, as soon as it has a target."""
        self.due = self.due or self.random.sample(self.kinds, len(self.kinds))
        for kind in self.due:
            fault, targets, least, most = kind
            if free := [target for target in targets() if self.busy.isdisjoint(target)]:
                target = self.random.choice(free)
                self.busy.update(target)
                self.due.remove(kind)
                self.counts[fault.__name__] += 1
                self.faults.append(self.threads.submit(self.cause, fault, target,
                                                       self.random.uniform(least, most)))
                return

    def cause(self, fault, target, seconds):
        start = time.time()
        fault(seconds, *target)
        end = time.time()
        self.log.append(f"{start:.2f} to {end:.2f}: {fault.__name__} {' '.join(target)}")
        if fault != self.cut_briefly:
            self.losses += [Loss(node, start, end + AFTERMATH) for node in target
                            if node in private_slurm.NODES]
        if fault == self.suspend_driver:
            self.pauses.append((start, end))
        self.busy.difference_update(target)

    def finish(self):
        """Waits until all is mended, and returns the losses."""
        self.threads.shutdown()
        for fault in self.faults:
            fault.result()
        # A suspended driver hears of a loss only when it runs again.
        for loss in self.losses:
            for start, end in self.pauses:
                if start <= loss.end and loss.start <= end:
                    loss.end = max(loss.end, end + 2)
        return self.losses

    def any_node(self):
        return [[node] for node in private_slurm.NODES if workers_on(self.slurm, node)]

    def remote_node(self):
        return [target for target in self.any_node() if target[0] in REMOTE]

    def node_and_controller(self):
        return [[*target, CONTROLLER] for target in self.remote_node()]

    def further_job(self):
        jobs = {} if CONTROLLER in self.busy else self.slurm.jobs("RUNNING")
        return [[job, CONTROLLER, *(f"n{number}" for number in support.numbers(hosts.strip("n[]")))]
                for job, hosts in jobs.items() if job != self.job]

    def kill_worker(self, seconds, node):
        for worker in workers_on(self.slurm, node):
            worker.signal(signal.SIGKILL)
        time.sleep(seconds)

    def freeze_worker(self, seconds, node):
        """It falls silent while its ranks live on."""
        workers = workers_on(self.slurm, node)
        for number, pause in (signal.SIGSTOP, seconds), (signal.SIGCONT, 0):
            for worker in workers:
                worker.signal(number)
            time.sleep(pause)

    def kill_node(self, seconds, node):
        crash(self.slurm, node)
        time.sleep(seconds)
        self.slurm.network.plug(node, True)
        self.slurm.start_node(node, rebooted=True)

    def set_node_down(self, seconds, node, _):
        update = "scontrol", "update", f"NodeName={node}"
        self.slurm.run(*update, "State=DOWN", "Reason=test", root=True)
        time.sleep(seconds)
        # The node may have returned by itself.
        self.slurm.run(*update, "State=RESUME", root=True, check=False)

    def cut_for_long(self, seconds, node):
        self.slurm.network.plug(node, False)
        time.sleep(seconds)
        self.slurm.network.plug(node, True)

    def cut_briefly(self, seconds, node):
        self.cut_for_long(seconds, node)
        # Until TCP has sent again what was lost, another cut would make one long silence.
        time.sleep(seconds + 1)

    def stop_controller(self, seconds, _):
        self.slurm.stop_controller()
        time.sleep(seconds)
        self.slurm.start_controller()

    def cancel_further_job(self, seconds, job, *_):
        self.slurm.run("scancel", "--quiet", job)
        time.sleep(seconds)

    def suspend_driver(self, seconds, _):
        for name, pause in ("STOP", seconds), ("CONT", 0):
            # It may have ended just now.
            self.slurm.run("sh", "-c", f"kill -s {name} -- -{self.driver}", check=False)
            time.sleep(pause)
