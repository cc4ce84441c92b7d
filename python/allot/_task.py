"""A task of an Executor: what is sent for it, what it waits for, and its future."""

import concurrent.futures
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Callable, TypeVar

from ._errors import DependencyFailed, TaskFailed
from ._future import Future, callbacks
from ._pieces import Piece

T = TypeVar("T")

_RESULT = 2  # the stream after standard output and standard error


@dataclass(frozen=True)
class Order:
    header: dict[str, Any]
    parts: Sequence[bytes]
    prologue: Sequence[Piece]  # the input that only a new process needs
    input: Sequence[Piece]


@dataclass(frozen=True)
class Outcome:
    """How a task's processes ended. `code` is negative for a signal, as in `subprocess`."""

    code: int
    error: str  # why they could not be run
    stopped: str  # why allot ended them
    stdout: bytes
    stderr: bytes
    results: list[list[bytes]]  # in pieces, by rank


class NotYet(Exception):
    """A task needs futures that are not done."""

    def __init__(self, futures: Sequence[concurrent.futures.Future[Any]]) -> None:
        self._futures = set(futures)

    def then(self, callback: Callable[[], object]) -> None:
        """Calls back once all are done, on the thread for callbacks."""
        left, lock = set(self._futures), threading.Lock()

        def note(future: concurrent.futures.Future[Any]) -> None:
            with lock:
                left.remove(future)
                if not left:
                    callbacks.run(callback)

        callbacks.start()
        for future in self._futures:
            future.add_done_callback(note)


def result_of(future: concurrent.futures.Future[T]) -> T:
    try:
        return future.result(0)
    except DependencyFailed as failure:
        raise DependencyFailed(*failure.args) from failure.__cause__
    except BaseException as error:
        raise DependencyFailed(f"a task that it needs has failed: {error!r}") from error


def await_all(futures: Sequence[concurrent.futures.Future[Any]]) -> None:
    """Raises NotYet or DependencyFailed, unless all have succeeded."""
    if unfinished := [future for future in futures if not future.done()]:
        raise NotYet(unfinished)
    for future in futures:
        result_of(future)


class Task(Future[T]):
    """It is pending until it is granted. Only the backend knows whether it still is."""

    def __init__(self, number: int, withdraw: Callable[[Sequence["Task[Any]"]], None],
                 read: Callable[[Outcome], T]) -> None:
        super().__init__()
        self._number, self._withdraw, self._read = number, withdraw, read
        self._input: list[Piece] = []
        self._streams: tuple[list[bytes], list[bytes]] = [], []
        self._results: list[list[bytes]] = []

    def cancel(self) -> bool:
        """If this returns True, the task has not run and never will."""
        self._withdraw([self])
        return self.cancelled()

    def _withdrawn(self) -> None:
        self._input = []
        if self.running():  # between two attempts
            return self.set_exception(concurrent.futures.CancelledError())
        super().cancel()
        self.set_running_or_notify_cancel()

    def _start(self, ranks: int) -> None:
        """Once for each attempt."""
        self._streams, self._results = ([], []), [[] for _ in range(ranks)]
        if not self.running():
            self.set_running_or_notify_cancel()

    def _add_output(self, rank: int, stream: int, data: bytes) -> None:
        (self._results[rank] if stream == _RESULT else self._streams[stream]).append(data)

    def _end(self, code: int, failure: str, stopped: str, record: bytes) -> None:
        stdout, stderr = map(b"".join, self._streams)
        outcome = Outcome(code, failure, stopped, stdout, stderr, self._results)
        self._input, self._streams, self._results, self._record = [], ([], []), [], record
        try:
            result = self._read(outcome)
        except BaseException as error:
            if isinstance(error, TaskFailed):
                error.record = error.record or self.record
            self.set_exception(error)
        else:
            self.set_result(result)
