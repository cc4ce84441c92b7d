"""Bytes in pieces, so that a large argument or result is never in memory twice."""

import collections
import io
from typing import Any

PIECE = 1 << 20


class Writer:
    """A file for pickle. It copies only what the caller could change after `submit`."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def write(self, data: Any) -> None:
        self.pieces.append(data if isinstance(data, bytes) else memoryview(data).tobytes("A"))


def cut(pieces: list[bytes]) -> list[memoryview]:
    """Views of at most PIECE bytes."""
    return [memoryview(piece)[at:at + PIECE]
            for piece in pieces for at in range(0, len(piece), PIECE)]


class Reader(io.RawIOBase):
    """Lets each piece go once it has been read. It empties the list."""

    def __init__(self, pieces: list[bytes]) -> None:
        self._pieces = collections.deque(map(memoryview, pieces))
        pieces.clear()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._pieces:
            return 0
        piece = self._pieces.popleft()
        size = min(len(piece), len(buffer))
        buffer[:size] = piece[:size]
        if size < len(piece):
            self._pieces.appendleft(piece[size:])
        return size
