"""Which rank has which rows of an array."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy


class Owner(NamedTuple):
    rank: int
    size: int


def block_first(count: int, rank: int, size: int) -> int:
    """Where a rank's block begins. The first `count % size` ranks have one row more."""
    return count // size * rank + min(rank, count % size)


def cyclic_count(count: int, block: int, rank: int, size: int) -> int:
    """How many rows of a block-cyclic array a rank has."""
    rounds, rest = divmod(count, block * size)
    return rounds * block + min(max(rest - block * rank, 0), block)


@dataclass
class Block:
    count: int
    halo: int

    def rows_of(self, owner: Owner) -> int:
        return (block_first(self.count, owner.rank + 1, owner.size)
                - block_first(self.count, *owner) + 2 * self.halo)

    def overlap(self, old: Owner, new: Owner) -> tuple[Any, Any] | None:
        """The rows that `old` has and `new` needs, as an index for each."""
        old_start, new_start = block_first(self.count, *old), block_first(self.count, *new)
        begin = max(old_start + (self.halo if old.rank > 0 else 0), new_start)
        end = min(old_start + self.rows_of(old) - (self.halo if old.rank + 1 < old.size else 0),
                  new_start + self.rows_of(new))
        if begin >= end:
            return None
        return slice(begin - old_start, end - old_start), slice(begin - new_start, end - new_start)


@dataclass
class Cyclic:
    count: int
    block: int

    def rows_of(self, owner: Owner) -> int:
        return cyclic_count(self.count, self.block, *owner)

    def overlap(self, old: Owner, new: Owner) -> tuple[Any, Any] | None:
        period = math.lcm(old.size, new.size)
        first = next((block for block in range(old.rank, period, old.size)
                      if block % new.size == new.rank), None)
        if first is None:
            return None
        blocks = numpy.arange(first, -(-self.count // self.block), period)[:, None]
        within = numpy.arange(self.block)
        exists = blocks * self.block + within < self.count
        return ((blocks // old.size * self.block + within)[exists],
                (blocks // new.size * self.block + within)[exists])
