"""Bytes in pieces, so that a large argument or result is never in memory twice."""

import collections
import hashlib
import io
import pickle
import weakref
from dataclasses import dataclass
from typing import Any

PIECE = 1 << 20
SMALL = 1 << 16


@dataclass(eq=False)
class Piece:
    """A large one has a digest, by which the tasks that share it, and their nodes, keep it once."""

    data: bytes | memoryview
    digest: str = ""
    uses: int = 0


_shared: weakref.WeakValueDictionary[str, Piece] = weakref.WeakValueDictionary()


class Writer:
    """A file for pickle. It copies only what the caller could change after `submit`."""

    def __init__(self) -> None:
        self.pieces: list[Piece] = []

    def write(self, data: Any) -> None:
        view = data.raw() if isinstance(data, pickle.PickleBuffer) else memoryview(data)
        if len(view) < SMALL:
            last = self.pieces[-1] if self.pieces else None
            if last and not last.digest and len(last.data) < SMALL:
                last.data = b"".join((last.data, view))
            elif view:
                self.pieces.append(Piece(bytes(view)))
            return
        for at in range(0, len(view), PIECE):
            part = view[at:at + PIECE]
            digest = hashlib.sha256(part).hexdigest()[:32]
            piece = _shared.get(digest)
            if not piece:
                piece = _shared[digest] = Piece(part if isinstance(data, bytes) else bytes(part),
                                                digest)
            piece.uses += 1
            self.pieces.append(piece)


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
