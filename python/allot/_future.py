"""A future that can also be awaited, and whose callbacks may block."""

import concurrent.futures
import functools
import logging
import queue
import threading
from typing import Any, Callable, Generator, ParamSpec, TypeVar

from ._record import TaskRecord, record_in

T = TypeVar("T")
P = ParamSpec("P")


class _CallbackThread:
    """Runs users' callbacks, so that the threads which deliver answers never wait for them."""

    def __init__(self) -> None:
        self._work: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def start(self) -> None:
        with self._lock:
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._serve, name="allot-callbacks",
                                                daemon=True)
                self._thread.start()

    def run(self, callback: Callable[[], object]) -> None:
        self._work.put(callback)

    def wait(self) -> None:
        """Returns once the callbacks that are due have run."""
        if self._thread and self._thread.is_alive() and self._thread != threading.current_thread():
            reached = threading.Event()
            self.run(reached.set)
            reached.wait()

    def _serve(self) -> None:
        while True:
            try:
                self._work.get()()
            except BaseException:
                logging.getLogger("allot").exception("exception in a future's callback")


callbacks = _CallbackThread()


class Future(concurrent.futures.Future[T]):
    """A `concurrent.futures.Future` that can be awaited. Cancelling it withdraws its request."""

    def __init__(self) -> None:
        super().__init__()
        self._undo: Callable[[T], object] | None = None
        self._record = b""

    @property
    def record(self) -> TaskRecord | None:
        """Where a task ran, and what it used. None until it has ended."""
        return record_in(self._record) if self._record else None

    def add_done_callback(self, fn: Callable[["Future[T]"], object]) -> None:
        """The callback runs on a thread of the package, and may make blocking calls."""
        if self.done():
            super().add_done_callback(lambda _: fn(self))
        else:
            callbacks.start()
            super().add_done_callback(lambda _: callbacks.run(lambda: fn(self)))

    def __await__(self) -> Generator[Any, None, T]:
        import asyncio  # slow to import, and already loaded by whoever awaits

        try:
            return (yield from asyncio.wrap_future(self))
        except asyncio.CancelledError:
            self._abandon()
            raise

    def _on_cancel(self, withdraw: Callable[[], object]) -> None:
        super().add_done_callback(lambda _: withdraw() if self.cancelled() else None)

    def _settle(self, outcome: T | BaseException) -> None:
        """Delivers the outcome, or undoes a success that came too late for a cancelled call."""
        if not self.set_running_or_notify_cancel():
            if self._undo and not isinstance(outcome, BaseException):
                self._undo(outcome)
        elif isinstance(outcome, BaseException):
            self.set_exception(outcome)
        else:
            self.set_result(outcome)

    def _abandon(self) -> None:
        """Nobody will see the result, so it is undone even if it has already come."""
        if not self.cancel() and self._undo:
            undo = self._undo
            super().add_done_callback(lambda _: self.exception() or undo(self.result()))

    def _wait(self) -> T:
        try:
            return self.result()
        except BaseException:
            self._abandon()
            raise


def blocking(call: Callable[P, Future[T]]) -> Callable[P, T]:
    """The form of a non-blocking call that waits. An interruption, such as Ctrl-C, cancels it."""

    @functools.wraps(call)
    def wait(*args: P.args, **kwargs: P.kwargs) -> T:
        return call(*args, **kwargs)._wait()

    wait.__name__ = call.__name__.removesuffix("_nb")
    wait.__qualname__ = call.__qualname__.removesuffix("_nb")
    return wait
