"""The keywords of the package's calls, and the PMIx attributes that they stand for.

`make tables` writes what stands between "# <name>" and "# <end>", from attrs/table.cpp.
"""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Callable

Count = int | str
Size = float | str
Duration = float | str | timedelta
Hosts = str | Sequence[str]


def _option(key: str, form: str = "plain") -> Any:
    """A keyword for the attribute `key`. `form` says how its value is sent."""
    return dataclasses.field(default=None, metadata={"key": key, "form": form})


@dataclass(frozen=True, kw_only=True)
class _Slot:
    # <slot>
    cores: Count | None = _option("pmix.cpuperproc")
    """CPUs for each slot; 4+ is at least 4."""
    memory: Size | None = _option("pmix.alloc.msize")
    """Memory for each slot: 4G, a number of MiB, or all."""
    gpus: float | str | None = _option("allot.gpus")
    """GPUs for each slot: 2, a100:2 for one model, or a share such as 0.25."""
    gpu_requires: str | None = _option("allot.gpu_requires")
    """A constraint on each GPU: 'memory>=40G'."""
    resources: Mapping[str, int | str] | None = _option("allot.resource", "amounts")
    """So much of a pool for each slot."""
    nics: int | None = _option("allot.nics")
    """NICs for each slot, the nearest to its GPUs."""
    label: str | None = _option("allot.label")
    """A name for the slots, by which they can be released."""
    storage: Size | None = _option("allot.storage")
    """Storage for each slot: 1T, or a number of MiB."""
    storage_on: str | None = _option("pmix.strg.access")
    """Where the storage is: node (default), rack or cluster."""
    # <end>


@dataclass(frozen=True, kw_only=True)
class Shape(_Slot):
    """Slots of one shape, for a request that has several."""

    slots: Count = 1


@dataclass(frozen=True, kw_only=True)
class _Resources(_Slot):
    # <resources>
    nodes: Count | None = _option("pmix.alloc.nnodes")
    """Nodes, whole unless CPUs or slots are named; 4-16 is at least 4, more if free."""
    hosts: Hosts | None = _option("pmix.alloc.nlist")
    """These nodes, or with a smaller count any of them."""
    exclude: Hosts | None = _option("pmix.alloc.exclude")
    """None of these nodes."""
    requires: str | None = _option("allot.requires")
    """A node constraint: 'gpus=4 and not host:n3'."""
    exclusive: bool | None = _option("allot.exclusive")
    """Hold the nodes whole, even with slots."""
    within: str | None = _option("allot.within")
    """All in one of these, such as rack or numa."""
    spread: str | None = _option("allot.spread")
    """Each node in a different one of these."""
    near: str | None = _option("allot.near")
    """As few of these as can be had now, such as switch."""
    max_hops: int | None = _option("allot.max_hops")
    """The most switches between any two nodes."""
    cpus: int | None = _option("pmix.alloc.ncpus")
    """CPUs in all."""
    cpu_list: str | None = _option("pmix.alloc.cpulist")
    """These very CPUs on each node: '0-3;8,10'."""
    hwthreads: bool | None = _option("allot.hwthreads")
    """Count hardware threads, not cores."""
    slots: Count | None = _option("pmix.num.slots")
    """Slots in all, one for each process."""
    gpus_linked: bool | None = _option("allot.gpus_linked")
    """Only GPUs that are linked within each slot, as by NVLink."""
    fabric: str | None = _option("pmix.alloc.nettype")
    """A NIC of this type on each node."""
    shapes: Sequence[Shape] | None = _option("allot.slot", "shapes")
    """Slots by their shape, on each node if nodes are counted."""
    jobspec: str | os.PathLike[str] | Mapping[str, object] | None = _option(
        "allot.jobspec", "jobspec")
    """A jobspec that names the resources instead."""
    time: Duration | None = _option("pmix.alloc.time")
    """The time limit: 90s, 2h, 1:30:00, 2-12."""
    queue: str | None = _option("pmix.alloc.queue")
    """A queue of the cluster file."""
    immediate: bool | None = _option("pmix.immediate")
    """Fail rather than wait."""
    timeout: Duration | None = _option("pmix.timeout")
    """Wait at most so long: 10m, or a number of seconds."""
    begin: datetime | str | None = _option("pmix.alloc.begin")
    """Not before: 16:00, tomorrow, 2031-05-17T08:30, now+1h."""
    after: str | Sequence[int] | Sequence[Future[Any]] | None = _option("pmix.alloc.depend")
    """Not before these allocations have succeeded: 17,18; also afterany:17, afternotok:17."""
    priority: int | None = _option("allot.priority")
    """Higher is served first; above the queue's own, it takes the operator's key."""
    preemptible: bool | None = _option("pmix.alloc.preempt")
    """Let a request of higher priority take it back."""
    elastic: bool | None = _option("allot.elastic")
    """With a range of nodes: shrink to its minimum when others wait."""
    key_file: str | os.PathLike[str] | None = _option("allot.key", "key_file")
    """The file of the operator's key; your own server needs none."""
    # <end>
    attributes: Mapping[str, object] | None = _option("", "attributes")
    """Any other attributes, by their keys."""


@dataclass(frozen=True, kw_only=True)
class Request(_Resources):
    """The keywords of `allocate`, `extend` and `explain`."""

    # <allocation>
    warn: Duration | None = _option("pmix.alloc.wtmo")
    """Send a warning so long before the time limit."""
    ephemeral: bool | None = _option("allot.ephemeral")
    """Release it when the calling shell or program ends."""
    # <end>
    name: str | None = None


@dataclass(frozen=True, kw_only=True)
class TaskRequest(_Resources):
    """The keywords that say what a task of an Executor needs."""

    ranks: int | None = _option("pmix.num.slots")
    launcher: str | None = None
    reuse: bool | None = None
    name: str | None = None
    retries: int | None = None
    output: str | os.PathLike[str] | None = None


@dataclass(frozen=True, kw_only=True)
class ExecutorOptions(TaskRequest):
    server: str | os.PathLike[str] | None = None
    max_waiting: int = 1000
    journal: str | os.PathLike[str] | None = None
    initializer: Callable[..., object] | None = None
    initargs: Sequence[object] = ()


@dataclass(frozen=True, kw_only=True)
class Part:
    """The keywords of `release` and `reacquire`."""

    # <part>
    nodes: int | None = _option("pmix.alloc.nnodes")
    """So many nodes."""
    hosts: Hosts | None = _option("pmix.alloc.nlist")
    """These nodes, or a part of these."""
    cpus: int | None = _option("pmix.alloc.ncpus")
    """So many CPUs."""
    cpu_list: str | None = _option("pmix.alloc.cpulist")
    """These very CPUs on each node: '0-3;8,10'."""
    slots: int | None = _option("pmix.num.slots")
    """So many slots."""
    label: str | None = _option("allot.label")
    """The slots with this label."""
    lend: Duration | None = _option("pmix.alloc.lend")
    """Only lend it, for so long: 90s, 10m."""
    immediate: bool | None = _option("pmix.immediate")
    """Fail rather than wait."""
    timeout: Duration | None = _option("pmix.timeout")
    """Wait at most so long: 10m, or a number of seconds."""
    # <end>
    attributes: Mapping[str, object] | None = None


OPTIONS: dict[str, Mapping[str, str]] = {
    field.name: field.metadata for keywords in (Request, TaskRequest, Part)
    for field in dataclasses.fields(keywords) if field.metadata}
"""The `key` and the `form` of each keyword that stands for attributes."""

KEYWORDS = {option["key"]: name for name, option in reversed(OPTIONS.items()) if option["key"]}
"""The first keyword of each attribute."""
