"""Following allot's orders. include/allot_mpi/channel.h has the messages."""

import array
import atexit
import os
import select
import sys
from pathlib import Path
from typing import Any

from mpi4py import MPI

from ._change import Change, Restoring, Saving


class Channel:
    """The pipes to `allot exec`, which only rank 0 has. Elsewhere it does nothing."""

    def __init__(self) -> None:
        numbers = os.environ.get("ALLOT_CHANNELS", "").split()
        self.is_open = len(numbers) == 2
        if self.is_open:
            del os.environ["ALLOT_CHANNELS"]
            self._orders = open(int(numbers[0]), "rb")
            self._replies = open(int(numbers[1]), "wb", buffering=0)
            self._poll = select.poll()
            self._poll.register(self._orders, select.POLLIN)

    def say(self, *fields: object) -> None:
        if self.is_open:
            self._replies.write("\t".join(map(str, fields)).encode() + b"\n")

    def has_order(self) -> bool:
        return self.is_open and bool(self._poll.poll(0))

    def read_order(self) -> str:
        return os.fsdecode(self._orders.readline()[:-1]) if self.is_open else ""


def free(comm: Any) -> None:
    if comm not in (MPI.COMM_NULL, MPI.COMM_WORLD):
        comm.Free()


class Program:
    """Make one, in all ranks, and use its `comm` for MPI.COMM_WORLD.

    `is_late` holds in ranks that start after the program has begun. Those must not communicate
    until they poll, which then returns a change.
    """

    def __init__(self) -> None:
        self.comm: Any = MPI.COMM_WORLD
        self._own: Any = MPI.COMM_NULL
        self._before: Any = MPI.COMM_NULL
        self._channel = Channel()
        self._news, self._has_order = MPI.Request(), array.array("i", [0])
        self._first: Change | None = None
        self._has_spawned = False
        if MPI.Comm.Get_parent() != MPI.COMM_NULL and "ALLOT_MPI_SPAWNED" in os.environ:
            self._first = self._merge(MPI.Comm.Get_parent(), is_new=True)
        elif self.comm.bcast(self._channel.is_open):
            self._use(self.comm)
            self._channel.say("hello", 1, " ".join(MPI.Get_library_version().split())[:1000])
            if saved := self._own.bcast(os.environ.get("ALLOT_MPI_STATE")):
                self._first = Restoring(self.comm, self._own, saved)
        self.is_late = self._first is not None
        self._is_to_advise = (self._own == MPI.COMM_NULL and self.comm.rank == 0
                              and bool({"ALLOT_ID", "ALLOT_DISPATCHER"} & os.environ.keys()))
        self._report_exception, sys.excepthook = sys.excepthook, self._note_exception
        atexit.register(self._finish)

    def want(self, least_nodes: int, most_nodes: int) -> None:
        """Replaces the range of nodes. Only rank 0's call counts, and it never blocks."""
        if not 1 <= least_nodes <= most_nodes:
            raise ValueError("a range of nodes must begin at 1 or more, and not end below that")
        if self._first is None:
            self._channel.say("want", least_nodes, most_nodes)
        if self._is_to_advise:
            self._is_to_advise = False
            print("allot_mpi: the size is fixed, unless `allot exec --malleable -N MIN-MAX` starts "
                  "the program", file=sys.stderr)

    def poll(self) -> Change | None:
        """Collective, once in each iteration. Hand the state to a change, and commit it."""
        change, self._first = self._first, None
        if change or self._own == MPI.COMM_NULL:
            return change
        self._news.Wait()
        if self._has_order[0]:
            change = self._obey(*self._own.bcast(self._channel.read_order()).split("\t", 1))
        self._has_order[0] = not change and self._channel.has_order()
        if not change:
            self._news = self._own.Ibcast(self._has_order)
        return change

    def commit(self, change: Change) -> Any:
        """Returns the new `comm`. Ranks that leave get MPI.COMM_NULL, which is false, and exit."""
        comm = self.comm
        if isinstance(change, Saving):
            comm = MPI.COMM_NULL if self._save(change) else comm
        elif change.new_size < change.old_size:
            comm = comm.Split(0 if comm.rank < change.new_size else MPI.UNDEFINED)
        if comm != self.comm:
            free(self.comm)
            self._use(comm)
        free(self._before)
        self._before = MPI.COMM_NULL
        if not isinstance(change, Saving):
            self._channel.say("done")
        return comm

    def _use(self, comm: Any) -> None:
        free(self._own)
        self.comm, self._own = comm, comm.Dup() if comm else MPI.COMM_NULL

    def _obey(self, word: str, rest: str) -> Change | None:
        if word == "spawn":
            return self._spawn(*rest.split("\t"))
        if word == "shrink":
            return Change(self.comm, self._own, self._own.size, int(rest))
        size, folder = rest.split("\t", 1)
        try:
            file = Path(folder, str(self._own.rank)).open("wb")
        except OSError:
            file = None
        if self._own.allreduce(file is not None, MPI.LAND) and file:
            return Saving(self.comm, self._own, int(size), file)
        self._channel.say("cannot", "not all its nodes can write to --state-dir")
        return None

    def _spawn(self, program: str, arguments: str, *nodes: str) -> Change:
        ranks, infos = [], []
        for count, *settings in map(str.split, nodes):
            ranks.append(int(count))
            infos.append(MPI.Info.Create())
            for setting in settings:
                infos[-1].Set(*setting.split("=", 1))
        link = self._own.Spawn_multiple([program] * len(nodes), [arguments.split()] * len(nodes),
                                        ranks, infos)
        for info in infos:
            info.Free()
        return self._merge(link, is_new=False)

    def _merge(self, link: Any, is_new: bool) -> Change:
        old_size = link.remote_size if is_new else link.size
        self._before, both = self.comm, link.Merge(is_new)
        link.Free()
        self._use(both)
        self._has_spawned = True
        return Change(both, self._own, old_size, both.size)

    def _save(self, change: Saving) -> bool:
        """If that fails and no data has moved, the program goes on as it was."""
        failure = self._own.allreduce(change.write(), MPI.MAX)
        self._channel.say(*(("cannot", failure) if failure else ("saved",)))
        if failure and change.new_size != change.old_size:
            raise RuntimeError(f"it must shrink, and cannot save its state: {failure}")
        self._own.Barrier()
        return not failure

    def _note_exception(self, *details: Any) -> None:
        """The other ranks would wait for this one for ever, and it for them."""
        self._report_exception(*details)
        if self._own != MPI.COMM_NULL:
            sys.stderr.flush()
            MPI.COMM_WORLD.Abort(1)

    def _finish(self) -> None:
        if self._own == MPI.COMM_NULL or MPI.Is_finalized():
            return
        self._news.Wait()
        if self._has_spawned:
            self._own.Barrier()
        free(self._own)
        free(self.comm)
