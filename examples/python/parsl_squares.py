#!/usr/bin/env python3
"""Parsl's apps as allot's tasks. Run it with `allot run`."""

import os
from concurrent.futures import Future
from typing import Any, Callable

import parsl
from parsl.executors.base import ParslExecutor

import allot


class AllotExecutor(ParslExecutor):  # type: ignore[misc]
    """An app's `parsl_resource_specification` holds keywords of `allot.Executor`."""

    label = "allot"

    def start(self) -> None:
        self.executor = allot.Executor(reuse=True)

    def submit(self, func: Callable[..., Any], resource_specification: dict[str, Any], *args: Any,
               **kwargs: Any) -> Future[Any]:
        return self.executor.using(**resource_specification).submit(func, *args, **kwargs)

    def shutdown(self) -> None:
        self.executor.shutdown()
        super().shutdown()


def square(number: int) -> int:
    return number * number


def total(inputs: list[int], parsl_resource_specification: dict[str, Any]) -> str:
    return f"the sum is {sum(inputs)}, says a task on {len(os.sched_getaffinity(0))} CPUs"


with parsl.load(parsl.Config(executors=[AllotExecutor()], initialize_logging=False)):
    squares = [parsl.python_app(square)(number) for number in range(10)]
    app = parsl.python_app(total)
    print(app(inputs=squares, parsl_resource_specification={"cores": 2}).result())
