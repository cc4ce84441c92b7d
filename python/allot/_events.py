"""What the server says about an allocation without being asked."""

import collections
import enum
import threading
from dataclasses import dataclass

from ._errors import Error
from ._future import Future
from ._pmix import Answer


class EventKind(enum.IntEnum):
    """The events of allot.h that concern an allocation, with their PMIx codes."""

    WARNING = -194
    EXPIRED = -10101
    PREEMPTED = -10104
    SHRINK = -10105
    OFFER = -10106
    NODES_LOST = -10107


@dataclass(frozen=True)
class Event:
    """`seconds` is the time left to act. SHRINK and OFFER count nodes; NODES_LOST names them.

    So does a SHRINK that leaves no choice.
    """

    kind: EventKind
    seconds: int
    node_count: int
    nodes: tuple[str, ...]


def read_event(code: int, details: Answer) -> Event:
    nodes = node_names(details)
    return Event(EventKind(code), int(details.get("pmix.time.remaining", 0)),
                 int(details.get("pmix.alloc.nnodes", len(nodes))), nodes)


def node_names(answer: Answer) -> tuple[str, ...]:
    return tuple(filter(None, answer.get("pmix.alloc.nlist", "").split(",")))


class EventQueue:
    """One allocation's events. Each goes to one reader, in order."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._events: collections.deque[Event] = collections.deque()
        self._readers: collections.deque[Future[Event]] = collections.deque()
        self._end: Error | None = None

    def get(self) -> Future[Event]:
        reader: Future[Event] = Future()
        reader._undo = self._put_back
        reader._on_cancel(self._deliver)
        with self._lock:
            self._readers.append(reader)
            self._deliver()
        return reader

    def put(self, event: Event) -> None:
        with self._lock:
            self._events.append(event)
            self._deliver()

    def close(self, end: Error) -> None:
        """Readers get the events that are left, and then `end`."""
        with self._lock:
            self._end = self._end or end
            self._deliver()

    def _put_back(self, event: Event) -> None:
        with self._lock:
            self._events.appendleft(event)
            self._deliver()

    def _deliver(self) -> None:
        with self._lock:
            while self._readers:
                if self._events:
                    self._readers.popleft()._settle(self._events.popleft())
                elif self._end:
                    self._readers.popleft()._settle(self._end)
                elif self._readers[0].cancelled():
                    self._readers.popleft().set_running_or_notify_cancel()
                else:
                    break
