"""A concurrent.futures.Executor whose tasks each get an allocation of their own."""

import atexit
import concurrent.futures
import copy
import dataclasses
import functools
import itertools
import os
import shlex
import subprocess
import sys
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Callable, ParamSpec, TypeVar

from . import _functions, _pieces
from ._backend import Backend, live_backends
from ._errors import TaskFailed, TaskStopped
from ._future import Future, callbacks
from ._identity import identity_of
from ._pmix import c_string
from ._keywords import ExecutorOptions, TaskRequest
from ._request import attributes_of, given_in, method_takes
from ._session import named_server
from ._task import Order, Outcome, await_all

P = ParamSpec("P")
T = TypeVar("T")
Awaited = concurrent.futures.Future
Word = str | os.PathLike[str]

_LONGEST_LISTED_COMMAND = 60  # characters, of which 255 bytes hold at least so many


@dataclasses.dataclass
class _Program:
    listed: str
    words: Sequence[str]
    mode: str
    captures: bool = False
    cwd: Word | None = None
    env: Mapping[str, str] = dataclasses.field(default_factory=dict)


class Executor(concurrent.futures.Executor):
    """Runs functions and commands, each bound to what it was granted, on any node of the job.

    The keywords say what each task needs. By default that is one core.
    """

    @method_takes(ExecutorOptions)
    def __init__(self, options: ExecutorOptions) -> None:
        if options.max_waiting < 1:
            raise ValueError("max_waiting must be at least 1")
        self._options = options
        self._prologue = (_functions.pack(options.initializer, options.initargs, {})
                          if options.initializer else [])
        for piece in self._prologue:
            piece.uses += 1  # every process wants it
        self._ask_for(options)
        server = os.fspath(options.server) if options.server else named_server()
        self._backend = Backend(server, options.max_waiting,
                                os.fspath(options.journal) if options.journal else None)
        self._common_identity = (identity_of((options.initializer, options.initargs))
                                 if options.journal else "")
        # Dask reads this to decide how many tasks to submit at once.
        self._max_workers = options.max_waiting
        weakref.finalize(self, self._backend.close).atexit = False

    @method_takes(TaskRequest)
    def using(self, request: TaskRequest) -> "Executor":
        """The same executor, for tasks that differ in these keywords."""
        other = copy.copy(self)
        other._original = self
        other._ask_for(dataclasses.replace(self._request, **given_in(request)))
        return other

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        """Calls the function in a process of its own, or with `reuse` in one that is kept.

        With `ranks`, the result is a list of them all. Futures among the arguments are waited for,
        and replaced by their results.
        """
        name = _functions.name_of(fn)
        read = functools.partial(_functions.unpack, name=name,
                                 wants_list=self._request.ranks is not None)
        words = _functions.command_for("initialize" if self._prologue else self._mode)
        return self._submit(_Program(name, words, self._mode), read, (fn, args, kwargs),
                            lambda: _functions.pack(fn, args, kwargs))

    def map(self, fn: Callable[..., T], *iterables: Iterable[Any], timeout: float | None = None,
            chunksize: int = 1) -> Iterator[T]:
        """As for ProcessPoolExecutor, each task makes `chunksize` of the calls."""
        if chunksize < 1:
            raise ValueError("chunksize must be at least 1")
        if chunksize == 1:
            return super().map(fn, *iterables, timeout=timeout)

        def each(chunk: list[tuple[Any, ...]]) -> tuple[T, ...]:
            return tuple(fn(*args) for args in chunk)

        each.__qualname__ = _functions.name_of(fn)
        calls = zip(*iterables)
        chunks = iter(lambda: list(itertools.islice(calls, chunksize)), [])
        # A list has each rank's results.
        return (result for results in super().map(each, chunks, timeout=timeout) for result in (
            map(list, zip(*results)) if isinstance(results, list) else results))  # type: ignore

    def submit_command(self, args: Sequence[Word], *, input: bytes | str | None = None,
                       capture_output: bool = False, text: bool = False, check: bool = True,
                       cwd: Word | None = None, env: Mapping[str, str] | None = None,
                       ) -> "Future[subprocess.CompletedProcess[Any]]":
        """Runs a program on each rank. The options are those of `subprocess.run`.

        Unlike there, `check` is on by default, `env` adds to the environment, and a task without
        `input` reads nothing.
        """
        if isinstance(args, (str, bytes)) or not args:
            raise TypeError('a command is a list of words, such as ["sh", "-c", "make && ./run"]')
        words = [os.fsdecode(word) for word in args]
        read = functools.partial(_completed, words, capture_output, text, check)
        stdin = _pieces.Writer()
        stdin.write(input.encode() if isinstance(input, str) else bytes(input or b""))
        program = _Program(shlex.join(words), words, "command", capture_output, cwd,
                           dict(env or {}))
        return self._submit(program, read, (program, input), lambda: stdin.pieces)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """As for any executor. An interruption of the wait, such as Ctrl-C, is a `terminate`."""
        _shut_down(self._backend, wait, cancel_futures)

    def terminate(self) -> None:
        """Cancels the tasks that wait, ends those that run, and returns when they have gone."""
        self._backend.terminate()
        self.shutdown()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and issubclass(kind, KeyboardInterrupt):
            self._backend.terminate()
        self.shutdown()

    _original: "Executor"  # kept alive, since the backend closes when that is collected

    def _ask_for(self, request: TaskRequest) -> None:
        self._request = request
        self._launcher = shlex.split(request.launcher or "")
        self._mode = "reuse" if request.reuse or self._prologue else "fork"
        if self._mode == "reuse" and self._launcher:
            raise ValueError("a process that a launcher has started cannot be reused")
        if self._prologue and request.reuse is False:
            raise ValueError("an initializer needs its process to be reused")
        if (request.retries or 0) < 0:
            raise ValueError("retries must not be negative")
        if request.output and "{n}" not in os.fspath(request.output):
            raise ValueError("output needs {n}, the task's number, so that each has its own file")
        self._after = [one for one in request.after or () if isinstance(one, Awaited)]
        if self._after:
            if len(self._after) != len(request.after or ()):
                raise TypeError("after takes either futures or allocations' numbers")
            request = dataclasses.replace(request, after=None)
        # One slot on one core, unless the task counts something else, such as whole nodes.
        counts = (request.ranks, request.nodes, request.slots, request.shapes, request.jobspec,
                  request.cpus, request.cpu_list)
        is_counted = any(count is not None for count in counts)
        self._attributes = attributes_of(
            request if is_counted else dataclasses.replace(request, ranks=1))

    def _submit(self, program: _Program, read: Callable[[Outcome], T], identity: object,
                pack: Callable[[], list[_pieces.Piece]]) -> Future[T]:
        request = self._request
        command = program.listed.encode(errors="replace").decode()
        header = {"attributes": [*self._attributes,
                                 ("allot.command", command[:_LONGEST_LISTED_COMMAND])],
                  "launcher": self._launcher, "mode": program.mode, "captures": program.captures,
                  "name": request.name or "", "command": command, "retries": request.retries or 0,
                  "identity": ""}
        directory = os.path.abspath(program.cwd) if program.cwd else os.getcwd()
        parts = (_joined(program.words),
                 _joined([f"{name}={value}" for name, value in program.env.items()]),
                 c_string(directory))
        pattern = os.path.abspath(request.output) if request.output else ""

        def prepare(number: int) -> Order:
            await_all(self._after)
            pieces = pack()
            if self._options.journal:
                header["identity"] = self._common_identity + identity_of(
                    (identity, directory, request.name, request.ranks, request.nodes,
                     request.slots, [future.record for future in self._after if
                                     isinstance(future, Future)]))
            return Order(header, [*parts, c_string(pattern.replace("{n}", str(number)))],
                         [] if program.mode == "command" else self._prologue, pieces)

        return self._backend.submit(prepare, read)


def _joined(words: Sequence[str]) -> bytes:
    return b"".join([c_string(word) + b"\0" for word in words])


def _completed(words: list[str], captured: bool, text: bool, check: bool,
               outcome: Outcome) -> "subprocess.CompletedProcess[Any]":
    def shown(data: bytes) -> bytes | str | None:
        return None if not captured else data.decode(errors="replace") if text else data

    stdout, stderr = shown(outcome.stdout), shown(outcome.stderr)
    if outcome.stopped:
        raise TaskStopped(outcome.code, words, stdout, stderr, outcome.stopped)
    if outcome.error or (check and outcome.code):
        raise TaskFailed(outcome.code, words, stdout, stderr, outcome.error)
    return subprocess.CompletedProcess(words, outcome.code, stdout, stderr)


def _shut_down(backend: Backend, wait: bool = True, cancel: bool = False) -> None:
    try:
        backend.close(cancel)
        if wait:
            backend.wait()
            callbacks.wait()
    except KeyboardInterrupt:
        backend.terminate()
        backend.wait()
        raise


@atexit.register
def _finish_tasks() -> None:
    """As with Python's own executors, a program ends after its tasks, unless it was interrupted."""
    for backend in live_backends():
        if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
            backend.terminate()
        _shut_down(backend)
