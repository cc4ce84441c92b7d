"""Judges one of the referee's runs, by comparing what allot reported with what the tasks did."""

import json
from collections import defaultdict
from dataclasses import dataclass, field

from worker_case import support

CORES = support.cores()
CORES_OF_A_NODE = 2


@dataclass
class Start:
    rank: int
    node: str
    cpus: frozenset
    shared: bool
    time: float


@dataclass
class Task:
    plan: dict = None
    reports: list = field(default_factory=list)
    starts: list = field(default_factory=list)
    ends: list = field(default_factory=list)  # each rank's token


@dataclass
class Loss:
    """A fault which may end the tasks that are on a node at some time in this span."""
    node: str
    start: float
    end: float


def read_tasks(ledger, traces):
    tasks = defaultdict(Task)
    for entry in map(json.loads, ledger):
        if "plan" in entry:
            tasks[entry["plan"]].plan = entry
        else:
            tasks[entry["report"]].reports.append(entry)
    for event, task, rank, *rest in map(str.split, traces):
        if event == "start":
            node, cpus, core, time = rest
            tasks[int(task)].starts.append(Start(int(rank), node, frozenset(support.numbers(cpus)),
                                                 core != "alone", float(time)))
        else:
            tasks[int(task)].ends.append(rest[0])
    return dict(tasks)


def was_hit(task, losses):
    return any(loss.node == start.node and start.time <= loss.end
               and loss.start <= task.reports[0]["time"]
               for start in task.starts for loss in losses)


def faults_of_traces(task):
    if len({start.rank for start in task.starts}) < len(task.starts):
        yield "ran twice"
    if any(start.shared for start in task.starts):
        yield "shared a core"
    if any(start.cpus not in CORES for start in task.starts):
        yield "not bound to a core"


def faults_of_report(task, losses):
    plan, [report] = task.plan, task.reports
    finished = len(task.ends) >= plan["ranks"]
    if report["state"] == "done":
        if not finished or plan["ending"] == "fail":
            yield "falsely done"
        elif sorted(report["tokens"]) != sorted(task.ends):
            yield "wrong result"
    elif report["state"] == "failed":
        if not (finished and plan["ending"] == "fail" and report["code"] == plan["code"]):
            yield "falsely failed" if task.starts else "dropped"
    elif (len(task.starts) >= plan["ranks"] and plan["ending"] != "overstay"
          and not was_hit(task, losses)):
        yield "stopped for no reason"


def stopped_unstarted(tasks, losses):
    """The tasks that were stopped before they left a trace, and that no loss accounts for.

    A loss accounts for one on each core of its node, whose start may have been on its way.
    """
    room = sorted(losses * CORES_OF_A_NODE, key=lambda loss: loss.end)
    unstarted = [(task.reports[0]["time"], number) for number, task in tasks.items()
                 if task.plan and [report["state"] for report in task.reports] == ["stopped"]
                 and len(task.starts) < task.plan["ranks"] and task.plan["ending"] != "overstay"
                 and not was_hit(task, losses)]
    for time, number in sorted(unstarted):
        if loss := next((loss for loss in room if loss.start <= time <= loss.end), None):
            room.remove(loss)
        else:
            yield number


def judge(tasks, losses, survivors):
    """The numbers of the tasks that show each kind of fault; empty if all is well."""
    faults = defaultdict(list)
    for number, task in tasks.items():
        if not task.plan:
            kinds = ["never submitted"]
        elif len(task.reports) != 1:
            kinds = ["reported twice" if task.reports else "dropped"]
        else:
            kinds = faults_of_report(task, losses)
        for kind in (*kinds, *faults_of_traces(task)):
            faults[kind].append(number)
    for number in stopped_unstarted(tasks, losses):
        faults["dropped"].append(number)
    if survivors:
        faults["outlived the job"] = survivors
    return dict(faults)
