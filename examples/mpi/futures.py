#!/usr/bin/python3
"""A program that knows nothing of allot. With --auto its workers get cores of their own.

    allot wrap --auto -- mpirun -n 1 --bind-to core python3 futures.py [WORKERS [POOLS]]
"""

import os
import socket
import sys

from mpi4py.futures import MPIPoolExecutor  # type: ignore


def place(_: int) -> str:
    return f"{socket.gethostname()}:{','.join(map(str, sorted(os.sched_getaffinity(0))))}"


def main(workers: int = 1, pools: int = 2) -> None:
    print("leader: runs on", place(0))
    for _ in range(pools):
        with MPIPoolExecutor(workers) as pool:
            print("tasks ran on", *sorted(set(pool.map(place, range(100)))))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
