"""Turns a call into a task's input, and the task's outcome into the result."""

import functools
import io
import operator
import os
import pickle
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import Any, Callable

from . import _pieces, _worker
from ._errors import TaskFailed, TaskStopped
from ._task import NotYet, Outcome, result_of


class RemoteTraceback(Exception):
    """The cause of a function's exception: its traceback in the process that ran it."""


def name_of(function: Callable[..., object]) -> str:
    return str(getattr(function, "__qualname__", type(function).__qualname__))


def command_for(mode: str) -> list[str]:
    import cloudpickle

    folder = os.path.dirname(os.path.dirname(cloudpickle.__file__))
    return [sys.executable, _worker.__file__, mode, folder]


@functools.cache
def _pickler() -> Any:
    import cloudpickle

    class Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
        """Sends a future's result in its place, and notes the futures that have none yet."""

        unfinished: list[Future[Any]]

        def reducer_override(self, value: object) -> Any:
            if not isinstance(value, Future):
                return super().reducer_override(value)
            if not value.done():
                self.unfinished.append(value)
            return operator.getitem, ([result_of(value) if value.done() else None], 0)

    return Pickler


def pack(function: Callable[..., object], args: Sequence[object],
         kwargs: Mapping[str, object]) -> list[_pieces.Piece]:
    """Raises NotYet if there are futures among the arguments, at any depth."""
    file = _pieces.Writer()
    pickle.dump(sys.path, file)
    pickler = _pickler()(file, pickle.HIGHEST_PROTOCOL)
    pickler.unfinished = []
    # One by one, so that a large argument has the same pieces whatever comes before it.
    for part in (function, len(args), list(kwargs)), *args, *kwargs.values():
        pickler.dump(part)
    if pickler.unfinished:
        raise NotYet(pickler.unfinished)
    return file.pieces


def unpack(outcome: Outcome, name: str, wants_list: bool) -> Any:
    """Returns the result, or a list of each rank's if there are several or one is wanted."""
    if outcome.stopped:
        raise TaskStopped(outcome.code, name, reason=outcome.stopped)
    if outcome.code:
        for pieces in outcome.results:
            _raise_failure_in(pieces)
    if outcome.code or not all(outcome.results):
        reason = outcome.error or ("" if outcome.code else "it exited without returning")
        raise TaskFailed(outcome.code, name, reason=reason)
    results = [pickle.load(io.BufferedReader(_pieces.Reader(pieces))) if len(pieces) > 1
               else pickle.loads(pieces[0]) for pieces in outcome.results]
    return results if wants_list or len(results) > 1 else results[0]


def _raise_failure_in(pieces: list[bytes]) -> None:
    sent = b"".join(pieces)
    if not sent.endswith(_worker.FAILURE_MARK):
        return
    sent = sent.removesuffix(_worker.FAILURE_MARK)
    error, trace = pickle.loads(sent[-8 - int.from_bytes(sent[-8:], "little"):-8])
    raise error from RemoteTraceback("\n" + trace)
