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
from typing import Any, Callable, Sequence, TypeVar

from ._errors import Error, Unreachable, error_for
from ._future import Future
from ._task import NotYet, Order, Outcome, Task

T = TypeVar("T")

_PROTOCOL = "3"
_encode = json.JSONEncoder(ensure_ascii=False).encode


def message(header: dict[str, Any], parts: Sequence[bytes | memoryview] = ()) -> bytes:
    line = _encode(header | {"sizes": [len(part) for part in parts]}).encode()
    return b"".join((line, b"\n", *parts))


def _run_message(number: int, order: Order) -> bytes:
    """Large pieces of the input are left for the nodes to ask for."""
    pieces = [*order.prologue, *order.input]
    is_whole = not order.prologue and len(pieces) <= 1 and not any(one.digest for one in pieces)
    listed = [(piece.digest, at < len(order.prologue)) for at, piece in enumerate(pieces)]
    return message(
        {"order": "run", "task": number, "pieces": [] if is_whole else listed, **order.header},
        [*order.parts, *(b"" if piece.digest else piece.data for piece in pieces), b""])


class Backend:
    """Passes tasks on in order, with at most `max_waiting` of them in the server's queue."""

    def __init__(self, server: str | None, max_waiting: int, journal: str | None) -> None:
        self._numbers = itertools.count(1)
        self._max_waiting = max_waiting
        lock = threading.RLock()
        self._can_send = threading.Condition(lock)
        self._progress = threading.Condition(lock)
        self._deferred: dict[int, Task[Any]] = {}  # until other futures are done
        self._unsent: collections.OrderedDict[int, tuple[Task[Any], bytes]] = (
            collections.OrderedDict())
        self._waiting: dict[int, Task[Any]] = {}
        self._running: dict[int, Task[Any]] = {}
        self._orders: list[bytes] = []
        self._closed = self._stopping = False
        self._failure: str | None = None
        self._failure_type: type[Error] = Unreachable

        self._socket, self._process = _start(server, journal)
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
            raise self._failure_type(self._failure)

    def submit(self, prepare: Callable[[int], Order], read: Callable[[Outcome], T]) -> Future[T]:
        """`prepare` gets the task's number. If it raises NotYet, it is called again later."""
        task = Task(next(self._numbers), self.withdraw, read)
        with self._can_send:
            self.check_open()
            self._deferred[task._number] = task
        self._prepare(task, prepare)
        return task

    def _prepare(self, task: Task[Any], prepare: Callable[[int], Order]) -> None:
        try:
            order = prepare(task._number)
            task._input = [*order.prologue, *order.input]
            outcome: bytes | BaseException = _run_message(task._number, order)
        except NotYet as later:
            return later.then(lambda: self._prepare(task, prepare))
        except BaseException as error:
            outcome = error
        with self._can_send:
            if not self._deferred.pop(task._number, None):
                return
            if isinstance(outcome, bytes):
                self._unsent[task._number] = task, outcome
            else:
                task.set_exception(outcome)
            if len(self._waiting) < self._max_waiting:
                self._can_send.notify()
        if not isinstance(outcome, (bytes, Exception)):
            raise outcome

    def withdraw(self, tasks: Sequence[Task[Any]]) -> None:
        """Returns once each of the tasks is cancelled, or is known to have begun."""
        with self._progress:
            for task in tasks:
                if self._deferred.pop(task._number, None) or self._unsent.pop(task._number, None):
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
                self.withdraw(self._unstarted())

    def _unstarted(self) -> list[Task[Any]]:
        return [*self._deferred.values(), *(task for task, _ in self._unsent.values()),
                *self._waiting.values()]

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
            if not greeting:
                raise Unreachable("`allot tasks` did not start; is `allot` older than the package?")
            if greeting[0]["event"] != "ready":
                raise (Error if greeting[0]["journal"] else Unreachable)(greeting[0]["reason"])
        except BaseException:
            self._process.kill()
            self._clean_up()
            raise

    def _is_finished(self) -> bool:
        is_idle = not (self._deferred or self._unsent or self._waiting or self._running)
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
                    self._failure_type = Error if received[0]["journal"] else Unreachable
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
            piece = self._running[number]._input[header["piece"]]
            answer = {"order": "input", "task": number, "rank": header["rank"],
                      "shared": piece.uses > 1}
            with self._can_send:
                self._orders.append(message(answer, [piece.data]))
                return self._can_send.notify()
        if event == "ended":
            # One that no node could be found for has not started.
            task = self._running.get(number) or self._waiting[number]
            task._end(header["code"], header["error"], header["stopped"], parts[0])
        with self._progress:
            task = (self._running if number in self._running else self._waiting).pop(number)
            if event == "started":
                self._running[number] = task
                task._start(header["ranks"])
            elif event == "withdrawn":
                task._withdrawn()
            elif event == "refused":
                task.set_exception(error_for(header["status"], header["refusal"]))
            self._progress.notify_all()
            # Refilling the queue a quarter at a time spares the sender a wake-up for each task.
            if (self._unsent and 4 * len(self._waiting) <= 3 * self._max_waiting
                    or self._is_finished()):
                self._can_send.notify()

    def _fail_all(self, reason: str) -> None:
        with self._progress:
            for task in *self._running.values(), *self._unstarted():
                task.set_exception(self._failure_type(reason))
            self._forget_tasks(reason)
            self._can_send.notify()
            self._progress.notify_all()

    def _forget_tasks(self, reason: str) -> None:
        self._failure = reason
        self._unsent = collections.OrderedDict()
        self._deferred, self._waiting, self._running = {}, {}, {}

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


def _start(server: str | None,
           journal: str | None) -> tuple[socket.socket, "subprocess.Popen[bytes]"]:
    if not (program := shutil.which("allot")):
        raise Error("an Executor needs the `allot` command, which is not on the PATH")
    ours, theirs = socket.socketpair()
    with theirs:
        return ours, subprocess.Popen([program, "tasks", "--protocol", _PROTOCOL, "--server",
                                       server or "", "--journal", journal or ""],
                                      stdin=theirs.fileno())


_backends: weakref.WeakSet[Backend] = weakref.WeakSet()


def live_backends() -> list[Backend]:
    return list(_backends)


def _disown_all() -> None:
    for backend in live_backends():
        backend._disown()


os.register_at_fork(after_in_child=_disown_all)
