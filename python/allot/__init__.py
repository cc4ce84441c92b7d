"""Allocate cores, GPUs and memory from allot, and run functions and commands on them.

    with allot.Executor(cores=4, gpus=1) as executor:
        results = list(executor.map(simulate, inputs))

    with allot.allocate(slots=4, cores=8, gpus=1, time="1:00:00") as allocation:
        print(allocation.slots())

The manual's pages workflow.md and python.md describe the package.
"""

from ._allocation import (Allocation, Slot, allocate, allocate_nb, explain, explain_nb, inventory,
                          inventory_nb, listing, listing_nb)
from ._errors import (Busy, Denied, DependencyFailed, Error, Impossible, Invalid, NotFound, Refused,
                      TaskFailed, TaskStopped, TimedOut, Unreachable, Unsupported, Withdrawn)
from ._events import Event, EventKind
from ._executor import Executor
from ._future import Future
from ._keywords import Shape
from ._record import TaskRecord
from ._session import connect

__version__ = "0.3.0"

__all__ = [
    "Allocation", "Busy", "Denied", "DependencyFailed", "Error", "Event", "EventKind", "Executor",
    "Future", "Impossible", "Invalid", "NotFound", "Refused", "Shape", "Slot", "TaskFailed",
    "TaskRecord", "TaskStopped", "TimedOut", "Unreachable", "Unsupported", "Withdrawn", "allocate",
    "allocate_nb", "connect", "explain", "explain_nb", "inventory", "inventory_nb", "listing",
    "listing_nb",
]

# Tracebacks and pickles then name the classes as users know them.
for _name in __all__:
    globals()[_name].__module__ = __name__
