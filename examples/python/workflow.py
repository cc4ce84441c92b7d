#!/usr/bin/python3
"""Estimates pi in stages whose tasks need different resources.

    allot run -- examples/python/workflow.py
"""

import os
import random

import allot

BATCHES = 6
POINTS = 100_000


def count_hits(seed: int) -> int:
    """How many random points of the unit square lie within its quarter circle."""
    chance = random.Random(seed)
    return sum(chance.random() ** 2 + chance.random() ** 2 < 1 for _ in range(POINTS))


def estimate(hits: list[int]) -> tuple[float, int]:
    """Also returns the number of CPUs that it is bound to."""
    return 4 * sum(hits) / (POINTS * len(hits)), len(os.sched_getaffinity(0))


def main() -> None:
    with allot.Executor(cores=1, memory="100M", time="10m") as executor:
        # Each batch is a process with a core to itself, on whichever node has one free.
        hits = list(executor.map(count_hits, range(BATCHES)))

        # "1+" is all the cores that are free on the task's node.
        pi, cpus = executor.using(cores="1+").submit(estimate, hits).result()
        print(f"pi is about {pi:.2f}, says a task on {cpus} CPUs")

        # A command is a task too, and one that overruns its time limit fails alone.
        stuck = executor.using(time=0.5).submit_command(["sleep", "600"])
        ordered = executor.submit_command(["sort", "-n"], input="".join(f"{n}\n" for n in hits),
                                          capture_output=True, text=True)
        print("the fewest hits were", ordered.result().stdout.split()[0])
        print(stuck.exception())


if __name__ == "__main__":
    main()
