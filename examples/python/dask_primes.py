#!/usr/bin/python3
"""Counts primes with Dask, whose tasks run on allot's executor, each on a core of its own.

    allot run -- examples/python/dask_primes.py
"""

import os
import socket
import time
from typing import Any

from dask.delayed import delayed

import allot

LIMIT = 200_000
PARTS = 4


def count_primes(numbers: range) -> dict[str, Any]:
    """Also says where and when it ran."""
    start = time.time()
    primes = sum(n > 1 and all(n % d for d in range(2, int(n**0.5) + 1)) for n in numbers)
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))))
    return {"primes": primes,
            "log": f"{socket.gethostname()} cpus={cpus} from={start:.6f} to={time.time():.6f}"}


def report(parts: list[dict[str, Any]]) -> str:
    total = sum(part["primes"] for part in parts)
    return "\n".join([*(part["log"] for part in parts), f"{total} primes are below {LIMIT}"])


def main() -> None:
    size = LIMIT // PARTS
    parts = [delayed(count_primes)(range(at, at + size)) for at in range(0, LIMIT, size)]
    with allot.Executor(cores=1) as executor:
        print(delayed(report)(parts).compute(scheduler=executor))


if __name__ == "__main__":
    main()
