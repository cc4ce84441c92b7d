"""Requests and queries as futures, with reasons for refusals, over the process's connection."""

import atexit
import collections
import contextlib
import itertools
import json
import os
import threading
from typing import Callable, TypeVar

from ._connection import LOST_CONNECTION, Connection, is_rank
from ._errors import UNREACH, Error, Unreachable, error_for
from ._events import EventKind, EventQueue, read_event
from ._future import Future
from ._key import with_own_key
from ._pmix import Answer, Attributes
from ._server import find_server

T = TypeVar("T")

NEW, EXTEND, RELEASE, REACQUIRE, CANCEL = 1, 2, 3, 4, 5
ID, NAME, STATUS = "pmix.alloc.id", "pmix.alloc.reqid", "pmix.query.alloc"
LIST = "allot.list"
_SECONDS_TO_CLOSE = 10


class Session:
    def __init__(self, uri: str | None) -> None:
        self.uri = uri
        self._scheduler = uri or _relayed_to()
        self._pid = os.getpid()
        self._lock = threading.Lock()
        self._numbers = itertools.count(1)
        self._open: set[str] = set()  # the names of the requests that have no outcome yet
        self._events: dict[int, EventQueue] = collections.defaultdict(EventQueue)
        self._connection = Connection(uri, list(EventKind), self._on_event)
        atexit.register(self._close)

    def request(self, directive: int, attributes: Attributes, read: Callable[[Answer], T],
                name: str | None = None, undo: Callable[[T], object] | None = None) -> Future[T]:
        """`undo` is applied to a success that crosses the request's cancellation."""
        self._check_process()
        attributes = self._with_key(attributes)
        future: Future[T] = Future()
        future._undo = undo
        own_name = self._claim(name)

        def settle(outcome: T | Error) -> None:
            self._open.discard(own_name)
            future._settle(outcome)

        def on_reply(status: int, answer: Answer) -> None:
            if status == 0:
                settle(read(answer))
            elif status == UNREACH or future.cancelled():
                settle(error_for(status))
            else:
                # Before PMIx 7 a failed reply brings no data, so the reason takes a query.
                self._connection.query(
                    LIST, [(NAME, own_name), ("pmix.nspace", self._connection.namespace)],
                    lambda _, found: settle(error_for(status, _refusal_in(found))))

        # A release never waits, so there is nothing to withdraw.
        if directive != RELEASE:
            future._on_cancel(lambda: self._withdraw(own_name))
        try:
            self._connection.allocate(directive, [*attributes, (NAME, own_name)], on_reply)
        except ValueError:
            self._open.discard(own_name)
            raise
        except KeyboardInterrupt:
            future._abandon()
            raise
        return future

    def query(self, key: str, qualifiers: Attributes, read: Callable[[str], T]) -> Future[T]:
        self._check_process()
        qualifiers = self._with_key(qualifiers)
        future: Future[T] = Future()
        self._connection.query(key, qualifiers, lambda status, answer: future._settle(
            read(answer[key]) if key in answer else error_for(status)))
        return future

    def events_of(self, number: int) -> EventQueue:
        """An event may come just before its allocation's grant, so either makes the queue."""
        with self._lock:
            return self._events[number]

    def end_events(self, number: int, end: Error) -> None:
        with self._lock:
            queue = self._events.pop(number, None)
        if queue:
            queue.close(end)

    def _with_key(self, attributes: Attributes) -> Attributes:
        return with_own_key(self._scheduler, attributes) if self._scheduler else attributes

    def _claim(self, name: str | None) -> str:
        """Reasons and cancellations go by name, so no two open requests may share one."""
        with self._lock:
            name = name or f"python-{self._connection.rank}-{next(self._numbers)}"
            if name in self._open:
                raise ValueError(f"a request named {name!r} is still waiting")
            self._open.add(name)
        return name

    def _withdraw(self, name: str) -> None:
        self._connection.allocate(CANCEL, [(NAME, name)], lambda status, answer: None)

    def _on_event(self, code: int, details: Answer) -> None:
        if code == LOST_CONNECTION:
            for number in list(self._events):
                self.end_events(number, error_for(UNREACH))
        elif ID in details:
            self.events_of(number_of(details[ID])).put(read_event(code, details))

    def _check_process(self) -> None:
        if os.getpid() != self._pid:
            raise Unreachable("a PMIx connection does not survive a fork; "
                              "use multiprocessing's start method 'spawn'")

    def _close(self) -> None:
        if os.getpid() == self._pid:
            for name in list(self._open):
                self._withdraw(name)
            self._connection.close(_SECONDS_TO_CLOSE)


def _refusal_in(answer: Answer) -> list[dict[str, str]]:
    return list(json.loads(answer.get(LIST, "{}")).get("outcome", {}).get("refusal", ()))


def _relayed_to() -> str | None:
    """The server that `allot wrap` passes a rank's requests on to, if there is one."""
    with contextlib.suppress(Unreachable):
        if named := os.environ.get("ALLOT_SERVER"):
            return find_server(named)
    return None


def number_of(whole_id: str) -> int:
    return int(whole_id.partition(".")[0])


_lock = threading.Lock()
_session: Session | None = None


def connect(server: str | os.PathLike[str] | None = None) -> None:
    """Connects now, rather than at the first call. `server` is a URI, or allotd's --uri-file.

    By default a process that a launcher started connects as its rank, and any other as a tool to
    the server that the `allot` command would find. A process has one connection, for life.
    """
    global _session
    named = os.fspath(server) if server else None
    with _lock:
        if _session is None and not is_rank():
            _session = Session(find_server(named))
        elif _session is None and not named:
            _session = Session(None)
        elif named and (_session is None or _session.uri != find_server(named)):
            raise Error("this process already belongs to another PMIx server")


def named_server() -> str | None:
    """The server that this process is a tool of, if it is."""
    return _session.uri if _session else None


def session() -> Session:
    if _session is None:
        connect()
    assert _session is not None
    return _session
