"""Carrying each piece of a program's state through a change in its number of ranks."""

import pickle
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy
from mpi4py.util import pkl5

from ._layout import Block, Cyclic, Owner

Data = TypeVar("Data")


class Change:
    """In `both`, the first `old_size` ranks have the data, and the first `new_size` are to have it.

    All ranks hand over the same state in the same order, and go on with what they get back.
    Nothing else outlasts a relaunch.
    """

    def __init__(self, both: Any, own: Any, old_size: int, new_size: int) -> None:
        self.both, self.old_size, self.new_size = both, old_size, new_size
        self._own = pkl5.Intracomm(own)  # whose messages may be of any size

    def value(self, value: Data) -> Data:
        """Is the same on all ranks, such as the number of the iteration."""
        shared: Data = self._own.bcast(value)
        return shared

    def block(self, array: Any, count: int, halo: int = 0) -> Any:
        """`count` rows in all, in one block for each rank, between two halos."""
        return self._move(array, Block(count, halo))

    def cyclic(self, array: Any, count: int, block: int) -> Any:
        """`count` rows in all, dealt to the ranks in turn, `block` at a time."""
        return self._move(array, Cyclic(count, block))

    def fetch(self, data: Data) -> Data | None:
        """A rank's own data, before the program moves it. None for a rank that had none."""
        return data if self._own.rank < self.old_size else None

    def keep(self, data: object) -> None:
        """The same, after the program has moved it."""

    def _move(self, array: Any, layout: Block | Cyclic) -> Any:
        self._check(array, layout)
        moved = self._new_part(array, layout)
        self._exchange(layout, 0, self.old_size, array, moved)
        return moved

    def _check(self, array: Any, layout: Block | Cyclic) -> None:
        owner = Owner(self._own.rank, self.old_size)
        if owner.rank < owner.size and len(array) != layout.rows_of(owner):
            raise ValueError(f"rank {owner.rank} has {len(array)} rows of an array, but its "
                             f"distribution gives it {layout.rows_of(owner)}")

    def _new_part(self, like: Any, layout: Block | Cyclic) -> Any:
        owner = Owner(self._own.rank, self.new_size)
        rows = layout.rows_of(owner) if owner.rank < owner.size else 0
        return numpy.zeros_like(like, shape=(rows, *like.shape[1:]))

    def _exchange(self, layout: Block | Cyclic, first: int, old_size: int, array: Any,
                  moved: Any) -> None:
        """Each rank sends what old rank `first + rank` had."""
        def overlap(source: int, target: int) -> tuple[Any, Any] | None:
            if first + source >= old_size or target >= self.new_size:
                return None
            return layout.overlap(Owner(first + source, old_size), Owner(target, self.new_size))

        rank, peers = self._own.rank, range(self._own.size)
        sends = [self._own.isend(array[rows[0]], peer)
                 for peer in peers if (rows := overlap(rank, peer))]
        for peer in peers:
            if rows := overlap(peer, rank):
                moved[rows[1]] = self._own.recv(source=peer)
        for send in sends:
            send.wait()


class Saving(Change):
    """The old run's half of a relaunch."""

    def __init__(self, both: Any, own: Any, new_size: int, file: BinaryIO) -> None:
        super().__init__(both, own, own.size, new_size)
        self._file = file
        self._pieces: dict[str, list[object]] = {"value": [], "array": [], "own": []}

    def value(self, value: Data) -> Data:
        self._pieces["value"].append(value if self._own.rank == 0 else None)
        return value

    def keep(self, data: object) -> None:
        self._pieces["own"].append(data)

    def _move(self, array: Any, layout: Block | Cyclic) -> Any:
        self._check(array, layout)
        self._pieces["array"].append(array)
        return array

    def write(self) -> str:
        """Returns why it could not, if so."""
        try:
            with self._file:
                pickle.dump(self._pieces, self._file, pickle.HIGHEST_PROTOCOL)
        except OSError as error:
            return f"cannot write to --state-dir: {error.strerror}"
        return "" if any(self._pieces.values()) else "it has handed over no state"


class Restoring(Change):
    """The new run's half."""

    def __init__(self, both: Any, own: Any, saved: str) -> None:
        ranks, kept, folder = saved.split(" ", 2)
        super().__init__(both, own, min(int(kept), own.size), own.size)
        self._ranks, self._kept = int(ranks), int(kept)
        self._saved = {}
        for rank in range(own.rank, self._ranks, own.size):
            with Path(folder, str(rank)).open("rb") as file:
                self._saved[rank] = pickle.load(file)

    def _next(self, kind: str, rank: int) -> Any:
        return self._saved[rank][kind].pop(0) if rank in self._saved else None

    def value(self, value: Data) -> Data:
        saved: Data = super().value(self._next("value", 0))
        return saved

    def fetch(self, data: Data) -> Data | None:
        if self._kept > self.old_size:
            raise RuntimeError("fewer ranks are left than have saved data of their own")
        saved: Data | None = super().fetch(self._next("own", self._own.rank))
        return saved

    def _move(self, array: Any, layout: Block | Cyclic) -> Any:
        moved = self._new_part(array, layout)
        for first in range(0, self._ranks, self.new_size):
            self._exchange(layout, first, self._ranks, self._next("array", first + self._own.rank),
                           moved)
        return moved
