"""What the package raises."""

import subprocess
from collections.abc import Mapping, Sequence
from typing import ClassVar

from ._keywords import KEYWORDS
from ._record import TaskRecord


class Error(Exception):
    """The base of every exception that the package defines."""


class Unreachable(Error, ConnectionError):
    """There is no server, or it has gone."""


class Refused(Error):
    """The server said no. `reason` is its explanation, and `status` its PMIx status.

    The exception's text is that explanation, with keywords in place of attributes.
    """

    _meaning: ClassVar[str] = "the server refused"

    def __init__(self, reason: str, status: int, text: str = "") -> None:
        super().__init__(reason, status)
        self.reason = reason
        self.status = status
        self._text = text or reason

    def __str__(self) -> str:
        return self._text


class Busy(Refused):
    """The request does not fit now, and was not to wait."""

    _meaning = "it does not fit now"


class TimedOut(Refused):
    """The request did not fit within its timeout, or the search reached its work limit."""

    _meaning = "it did not fit in time"


class Impossible(Refused):
    """The request can never fit."""

    _meaning = "it can never fit"


class Invalid(Refused):
    """The request is malformed, contradicts itself or is past a limit."""

    _meaning = "the request is malformed"


class Unsupported(Refused):
    """The server does not know an attribute or a query, or does not host allot at all."""

    _meaning = ("the PMIx server does not support that; "
                "start the program with `allot run` or `allot wrap`")


class NotFound(Refused):
    """The allocation does not exist, or no longer does."""

    _meaning = "there is no such allocation"


class Denied(Refused):
    """The caller may not do that."""

    _meaning = "it is not yours"


class Withdrawn(Refused):
    """Someone else cancelled the request, or its allocation ended while it waited."""

    _meaning = "the request was cancelled"


class TaskFailed(Error, subprocess.CalledProcessError):
    """A task's process could not be started, crashed, or ended with a code other than 0."""

    record: TaskRecord | None = None

    def __init__(self, returncode: int, cmd: str | list[str], output: bytes | str | None = None,
                 stderr: bytes | str | None = None, reason: str = "") -> None:
        super().__init__(returncode, cmd, output, stderr)
        self.args = (returncode, cmd, output, stderr, reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"Command '{self.cmd}' failed: {self.reason}" if self.reason else super().__str__()


class TaskStopped(TaskFailed):
    """allot ended the task: its time was up, it was preempted, or it lost a node."""


class DependencyFailed(Error):
    """A task was not run, since a future that it needs has failed. That failure is its cause."""


UNREACH = -25

_REFUSALS: dict[int, type[Refused]] = {
    -23: Denied, -24: TimedOut, -27: Invalid, -28: Busy, -29: Impossible, -46: NotFound,
    -47: Unsupported, -180: Withdrawn,
}


def error_for(status: int, refusal: Sequence[Mapping[str, str]] = ()) -> Error:
    """`refusal` is the reason in parts, as the query allot.list gives it."""
    if status == UNREACH:
        return Unreachable("the server has stopped")
    kind = _REFUSALS.get(status, Refused)
    return kind("".join(part["text"] for part in refusal) or kind._meaning, status,
                "".join(map(_in_keywords, refusal)))


def _in_keywords(part: Mapping[str, str]) -> str:
    keyword = KEYWORDS.get(part.get("attribute", ""))
    return f"`{keyword}`" if keyword else part["text"]
