"""A concurrent.futures.Executor whose tasks each get an allocation of their own."""

import atexit
import concurrent.futures
import copy
import dataclasses
import functools
import os
import shlex
import subprocess
import sys
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, Callable, ParamSpec, TypeVar

from . import _functions
from ._backend import Backend, Outcome, live_backends
from ._errors import TaskFailed, TaskStopped
from ._future import Future, callbacks
from ._pmix import c_string
from ._request import ExecutorOptions, TaskRequest, attributes_of, given_in, method_takes
from ._session import named_server

P = ParamSpec("P")
T = TypeVar("T")
Word = str | os.PathLike[str]

_LONGEST_LISTED_COMMAND = 60  # characters, of which 255 bytes hold at least so many


class Executor(concurrent.futures.Executor):
    """Runs functions and commands, each bound to what it was granted, on any node of the job.

    The keywords say what each task needs. By default that is one core.
    """

    @method_takes(ExecutorOptions)
    def __init__(self, options: ExecutorOptions) -> None:
        if options.max_waiting < 1:
            raise ValueError("max_waiting must be at least 1")
        self._ask_for(options)
        server = os.fspath(options.server) if options.server else named_server()
        self._backend = Backend(server, options.max_waiting)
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

        With `ranks`, the result is a list of them all.
        """
        self._backend.check_open()
        try:
            call = _functions.pack(fn, args, kwargs)
        except Exception as error:
            failed: Future[T] = Future()
            failed.set_exception(error)
            return failed
        name = _functions.name_of(fn)
        read = functools.partial(_functions.unpack, name=name,
                                 wants_list=self._request.ranks is not None)
        mode = "reuse" if self._request.reuse else "fork"
        return self._submit(name, _functions.command_for(mode), read, call, mode)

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
        stdin = input.encode() if isinstance(input, str) else bytes(input or b"")
        return self._submit(shlex.join(words), words, read, [stdin], "command", capture_output, cwd,
                            env)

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
        if request.reuse and self._launcher:
            raise ValueError("a process that a launcher has started cannot be reused")
        # One slot on one core, unless the task counts something else, such as whole nodes.
        counts = (request.ranks, request.nodes, request.slots, request.shapes, request.jobspec,
                  request.cpus, request.cpu_list)
        is_counted = any(count is not None for count in counts)
        self._attributes = attributes_of(
            request if is_counted else dataclasses.replace(request, ranks=1))

    def _submit(self, listed: str, words: Sequence[str], read: Callable[[Outcome], T],
                stdin: list[bytes], mode: str, captures: bool = False, cwd: Word | None = None,
                env: Mapping[str, str] | None = None) -> Future[T]:
        command = listed[:_LONGEST_LISTED_COMMAND].encode(errors="replace").decode()
        header = {"attributes": [*self._attributes, ("allot.command", command)],
                  "launcher": self._launcher, "mode": mode, "captures": captures}
        variables = [f"{name}={value}" for name, value in (env or {}).items()]
        directory = os.path.abspath(cwd) if cwd else os.getcwd()
        return self._backend.submit(
            header, (_joined(words), _joined(variables), c_string(directory)), stdin, read)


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
