"""Turns a call into a command and its input, and that command's output into the result."""

import binascii
import collections
import pickle
import re
import sys
from typing import Any, Callable

from . import _worker
from ._backend import Outcome
from ._errors import TaskFailed, TaskStopped

COMMAND = [sys.executable, _worker.__file__]
_LINE = re.compile(_worker.MARK + rb" (\d+) (\S*)\r?\n")


class RemoteTraceback(Exception):
    """The cause of a function's exception: its traceback in the process that ran it."""


def name_of(function: Callable[..., object]) -> str:
    return str(getattr(function, "__qualname__", type(function).__qualname__))


def pack(function: Callable[..., object], args: object, kwargs: object) -> bytes:
    """The driver's module path comes first, since the call may refer to modules on it."""
    import cloudpickle

    return pickle.dumps((sys.path, cloudpickle.dumps((function, args, kwargs))))


def unpack(outcome: Outcome, name: str, ranks: int | None) -> Any:
    """Returns the result, or a list of each rank's if `ranks` was given."""
    if outcome.stopped:
        raise TaskStopped(outcome.code, name, reason=outcome.stopped)
    results = []
    for packed in _whole_outcomes(outcome.stdout):
        result, error, trace = pickle.loads(packed)
        if error is not None:
            raise error from RemoteTraceback("\n" + trace)
        results.append(result)
    if outcome.code or len(results) < (ranks or 1):
        reason = outcome.error or ("" if outcome.code else "it exited without returning")
        raise TaskFailed(outcome.code, name, reason=reason)
    return results[0] if ranks is None and len(results) == 1 else results


def _whole_outcomes(output: bytes) -> list[bytes]:
    """By rank, of the ranks that lived to send all of theirs."""
    pieces = collections.defaultdict(list)
    for line in _LINE.finditer(output):
        pieces[int(line[1])].append(binascii.a2b_base64(line[2]))
    return [b"".join(pieces[rank]) for rank in sorted(pieces) if not pieces[rank][-1]]
