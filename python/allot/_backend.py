"""The process `allot tasks`, which passes an Executor's tasks to the dispatcher, and their outcomes
back. tools/cli/tasks/channel.hpp describes the messages.
"""

import collections
import contextlib
import itertools
import json
import os
import shutil
import socket
import subprocess
import threading
import weakref
from dataclasses import dataclass
from typing import Any, Callable, Sequence, TypeVar

from . import _pieces
from ._errors import Error, Unreachable, error_for
from ._future import Future

T = TypeVar("T")

_PROTOCOL = "2"
_RESULT = 2  # the stream after standard output and standard error
_LONGEST_INLINE_INPUT = 1 << 16
_encode = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(frozen=True)
class Outcome:
    """How a task's processes ended. `code` is negative for a signal, as in `subprocess`."""

    code: int
    error: str  # why they could not be run
    stopped: str  # why allot ended them
    stdout: bytes
    stderr: bytes
    results: list[list[bytes]]  # in pieces, by rank


def message(header: dict[str, Any], parts: Sequence[bytes | memoryview] = ()) -> bytes:
    line = _encode(header | {"sizes": [len(part) for part in parts]}).encode()
    return b"".join((line, b"\n", *parts))


class Task(Future[T]):
    """It is pending until it is granted. Only the backend knows whether it still is."""

    def __init__(self, backend: "Backend", read: Callable[[Outcome], T]) -> None:
        super().__init__()
        self._backend = backend
        self._read = read
        self._number = next(backend.numbers)
        self._input: list[memoryview] = []  # if the ranks ask for it piece by piece
        self._pieces_taken: list[int] = []  # by rank
        self._streams: tuple[list[bytes], list[bytes]] = [], []
        self._results: list[list[bytes]] = []

    def cancel(self) -> bool:
        """If this returns True, the task has not run and never will."""
        self._backend.withdraw([self])
        return self.cancelled()

    def _withdrawn(self) -> None:
        super().cancel()
        self.set_running_or_notify_cancel()

    def _start(self, ranks: int) -> None:
        self._pieces_taken = [0] * ranks
        self._results = [[] for _ in range(ranks)]
        self.set_running_or_notify_cancel()

    def _next_input(self, rank: int) -> bytes | memoryview:
        taken = self._pieces_taken[rank]
        self._pieces_taken[rank] += 1
        return self._input[taken] if taken < len(self._input) else b""

    def _add_output(self, rank: int, stream: int, data: bytes) -> None:
        (self._results[rank] if stream == _RESULT else self._streams[stream]).append(data)

    def _end(self, code: int, failure: str, stopped: str) -> None:
        stdout, stderr = map(b"".join, self._streams)
        outcome = Outcome(code, failure, stopped, stdout, stderr, self._results)
        self._input, self._streams, self._results = [], ([], []), []
        try:
            result = self._read(outcome)
        except BaseException as error:
            self.set_exception(error)
        else:
            self.set_result(result)


class Backend:
    """Passes tasks on in order, with at most `max_waiting` of them in the server's queue."""

    def __init__(self, server: str | None, max_waiting: int) -> None:
        self.numbers = itertools.count(1)
        self._max_waiting = max_waiting
        lock = threading.RLock()
        self._can_send = threading.Condition(lock)
        self._progress = threading.Condition(lock)
        self._unsent: collections.OrderedDict[int, tuple[Task[Any], bytes]] = (
            collections.OrderedDict())
        self._waiting: dict[int, Task[Any]] = {}
        self._running: dict[int, Task[Any]] = {}
        self._orders: list[bytes] = []
        self._closed = self._stopping = False
        self._failure: str | None = None

        self._socket, self._process = _start(server)
        self._input = self._socket.makefile("rb")
        self._await_greeting()
        self._threads = [threading.Thread(target=work, name="allot-executor", daemon=True)
                         for work in (self._send_all, self._receive_all)]
        for thread in self._threads:
            thread.start()
        _backends.add(self)

    def check_open(self) -> None:
        if self._closed:
            raise RuntimeError("cannot schedule new futures after shutdown")
        if self._failure:
            raise Unreachable(self._failure)

    def submit(self, header: dict[str, Any], parts: Sequence[bytes], stdin: list[bytes],
               read: Callable[[Outcome], T]) -> Future[T]:
        task = Task(self, read)
        if sum(map(len, stdin)) > _LONGEST_INLINE_INPUT:
            task._input = _pieces.cut(stdin)
        else:
            parts = [*parts, b"".join(stdin)]
        order = message({"order": "run", "task": task._number, **header}, parts)
        with self._can_send:
            self.check_open()
            self._unsent[task._number] = task, order
            if len(self._waiting) < self._max_waiting:
                self._can_send.notify()
        return task

    def withdraw(self, tasks: Sequence[Task[Any]]) -> None:
        """Returns once each of the tasks is cancelled, or is known to have begun."""
        with self._progress:
            for task in tasks:
                if self._unsent.pop(task._number, None):
                    task._withdrawn()
                elif task._number in self._waiting:
                    self._orders.append(message({"order": "cancel", "task": task._number}))
            self._can_send.notify()
            # The garbage collector may get here on any thread, by way of the iterator of `map`.
            if threading.current_thread() not in self._threads:
                for task in tasks:
                    self._progress.wait_for(lambda: task._number not in self._waiting)

    def close(self, cancel: bool = False) -> None:
        """The backend ends after its last task."""
        with self._can_send:
            self._closed = True
            self._can_send.notify()
            if cancel:
                self.withdraw([*self._waiting.values(), *(t for t, _ in self._unsent.values())])

    def terminate(self) -> None:
        with self._can_send:
            self.close(cancel=True)
            self._stopping = True
            self._can_send.notify()

    def wait(self) -> None:
        # Thread.join is not safe to interrupt: the thread then counts as ended.
        with self._progress:
            self._progress.wait_for(lambda: self._failure)

    def _await_greeting(self) -> None:
        try:
            greeting = self._receive()
            if not greeting or greeting[0]["event"] != "ready":
                raise Unreachable(greeting[0]["reason"] if greeting else
                                  "`allot tasks` did not start; is `allot` older than the package?")
        except BaseException:
            self._process.kill()
            self._clean_up()
            raise

    def _is_finished(self) -> bool:
        is_idle = not (self._unsent or self._waiting or self._running)
        return bool(self._failure or self._stopping or (self._closed and is_idle))

    def _next_orders(self) -> list[bytes]:
        while self._unsent and len(self._waiting) < self._max_waiting:
            number, (task, order) = self._unsent.popitem(last=False)
            self._waiting[number] = task
            self._orders.append(order)
        orders, self._orders = self._orders, []
        return orders

    def _send_all(self) -> None:
        # If the backend has died, the receiving thread reports it.
        with contextlib.suppress(OSError):
            while True:
                with self._can_send:
                    while not (orders := self._next_orders()) and not self._is_finished():
                        self._can_send.wait()
                if not orders:
                    return self._socket.shutdown(socket.SHUT_WR)
                self._socket.sendall(b"".join(orders))

    def _receive(self) -> tuple[dict[str, Any], list[bytes]] | None:
        with contextlib.suppress(OSError):
            if (line := self._input.readline()).endswith(b"\n"):
                header = json.loads(line)
                parts = [self._input.read(size) for size in header["sizes"]]
                if list(map(len, parts)) == header["sizes"]:
                    return header, parts
        return None

    def _receive_all(self) -> None:
        failure = "the executor's process, `allot tasks`, has ended"
        try:
            while received := self._receive():
                if received[0]["event"] == "failed":
                    failure = received[0]["reason"]
                else:
                    self._apply(*received)
        finally:
            self._clean_up()
            self._fail_all(failure)

    def _apply(self, header: dict[str, Any], parts: list[bytes]) -> None:
        number, event = header["task"], header["event"]
        if event == "output":
            return self._running[number]._add_output(header["rank"], header["stream"], parts[0])
        if event == "wanted":
            piece = self._running[number]._next_input(header["rank"])
            with self._can_send:
                self._orders.append(
                    message({"order": "input", "task": number, "rank": header["rank"]}, [piece]))
                return self._can_send.notify()
        if event == "ended":
            # One that no node could be found for has not started.
            task = self._running.get(number) or self._waiting[number]
            task._end(header["code"], header["error"], header["stopped"])
        with self._progress:
            task = (self._running if number in self._running else self._waiting).pop(number)
            if event == "started":
                self._running[number] = task
                task._start(header["ranks"])
            elif event == "withdrawn":
                task._withdrawn()
            elif event == "refused":
                task.set_exception(error_for(header["status"], header["reason"]))
            self._progress.notify_all()
            # Refilling the queue a quarter at a time spares the sender a wake-up for each task.
            if (self._unsent and 4 * len(self._waiting) <= 3 * self._max_waiting
                    or self._is_finished()):
                self._can_send.notify()

    def _fail_all(self, reason: str) -> None:
        with self._progress:
            for task in (*self._running.values(), *self._waiting.values(),
                         *(task for task, _ in self._unsent.values())):
                task.set_exception(Unreachable(reason))
            self._forget_tasks(reason)
            self._can_send.notify()
            self._progress.notify_all()

    def _forget_tasks(self, reason: str) -> None:
        self._failure = reason
        self._unsent, self._waiting, self._running = collections.OrderedDict(), {}, {}

    def _clean_up(self) -> None:
        self._socket.shutdown(socket.SHUT_RDWR)
        self._input.close()
        self._socket.close()
        self._process.wait()

    def _disown(self) -> None:
        """In a forked child, whose copy of the socket would hide the driver's death."""
        self._can_send = self._progress = threading.Condition()
        self._forget_tasks("an Executor does not survive a fork")
        if (descriptor := self._socket.detach()) >= 0:
            os.close(descriptor)


def _start(server: str | None) -> tuple[socket.socket, "subprocess.Popen[bytes]"]:
    if not (program := shutil.which("allot")):
        raise Error("an Executor needs the `allot` command, which is not on the PATH")
    ours, theirs = socket.socketpair()
    with theirs:
        command = [program, "tasks", "--protocol", _PROTOCOL]
        return ours, subprocess.Popen(command + (["--server", server] if server else []),
                                      stdin=theirs.fileno())


_backends: weakref.WeakSet[Backend] = weakref.WeakSet()


def live_backends() -> list[Backend]:
    return list(_backends)


def _disown_all() -> None:
    for backend in live_backends():
        backend._disown()


os.register_at_fork(after_in_child=_disown_all)
