"""Allocations, and the queries about the machine."""

import concurrent.futures
import contextlib
import dataclasses
import json
from dataclasses import dataclass
from typing import Any

from ._errors import Error, NotFound, Unreachable
from ._events import Event, node_names
from ._future import Future, blocking
from ._keywords import Part, Request
from ._pmix import Answer, Attributes
from ._request import attributes_of, method_takes, takes
from ._session import EXTEND, ID, LIST, NEW, REACQUIRE, RELEASE, STATUS, number_of, session

_NO_TIME_LIMIT = 2**32 - 1
_NOT_FOUND = -46


@dataclass(frozen=True)
class Slot:
    """The room for one process. `cpuset` is for `os.sched_setaffinity`.

    `details` has every member of the slot's entry in the query allot.slots.
    """

    label: str
    node: str
    cpus: tuple[int, ...]
    cpuset: tuple[int, ...]
    gpus: tuple[int, ...]
    memory_mib: int
    details: dict[str, Any] = dataclasses.field(repr=False, compare=False)


def _numbers(text: str) -> tuple[int, ...]:
    """Expands a list such as "0-3,8"."""
    ranges = (part.split("-") for part in text.split(",") if part)
    return tuple(number for ends in ranges for number in range(int(ends[0]), int(ends[-1]) + 1))


def _slots_in(text: str, label: str | None) -> list[Slot]:
    return [Slot(entry["label"], entry["node"], _numbers(entry["cpus"]), _numbers(entry["cpuset"]),
                 _numbers(entry["gpus"]), entry["memory_mib"], entry)
            for entry in json.loads(text) if label in (None, entry["label"])]


class Allocation:
    """Resources that `allocate` was granted. Leaving a `with` block releases them.

    Each method blocks, and has a twin ending in `_nb` that returns a Future.
    """

    id: str
    """Whoever has this may change the allocation, so show only `number`."""
    number: int
    nodes: tuple[str, ...]
    """As of the last grant, extension or release."""

    def __init__(self, answer: Answer) -> None:
        self.id = answer[ID]
        self.number = number_of(self.id)
        self.nodes = node_names(answer)
        self._events = session().events_of(self.number)
        self._released = False

    def __repr__(self) -> str:
        place = "released" if self._released else "on " + ",".join(self.nodes)
        return f"<allot.Allocation {self.number} {place}>"

    @method_takes(Request)
    def extend_nb(self, request: Request) -> Future[None]:
        """Adds resources, time or both. It takes the keywords of `allocate`."""
        return self._change(EXTEND, attributes_of(request), request.name)

    @method_takes(Part)
    def release_nb(self, part: Part) -> Future[None]:
        """Gives back the part that is named, or everything. With `lend`, only for so long."""
        return self._change(RELEASE, attributes_of(part))

    @method_takes(Part)
    def reacquire_nb(self, part: Part) -> Future[None]:
        """Gets back what was lent."""
        return self._change(REACQUIRE, attributes_of(part))

    def slots_nb(self, label: str | None = None) -> Future[list[Slot]]:
        """The slots that the allocation has now: all, or those with this label."""
        return session().query("allot.slots", self._named(), lambda text: _slots_in(text, label))

    def time_remaining_nb(self) -> Future[int | None]:
        """Seconds until it expires, or None if it has no time limit."""
        return session().query("pmix.time.remaining", self._named(),
                               lambda text: None if int(text) == _NO_TIME_LIMIT else int(text))

    def status_nb(self) -> Future[str]:
        """Text that starts with "granted", "expired" or "released"."""
        return session().query(STATUS, self._named(), str)

    def next_event_nb(self) -> Future[Event]:
        """The oldest event that has not been read."""
        return self._events.get()

    extend = blocking(extend_nb)
    release = blocking(release_nb)
    reacquire = blocking(reacquire_nb)
    slots = blocking(slots_nb)
    time_remaining = blocking(time_remaining_nb)
    status = blocking(status_nb)

    def next_event(self, timeout: float | None = None) -> Event | None:
        """The oldest event that has not been read, or None after `timeout` seconds without one."""
        future = self.next_event_nb()
        try:
            return future.result(timeout)
        except concurrent.futures.TimeoutError:
            future._abandon()
            return None
        except KeyboardInterrupt:
            future._abandon()
            raise

    def __enter__(self) -> "Allocation":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if not self._released:
            with contextlib.suppress(*_harmless_on_exit(kind)):
                self.release()

    async def __aenter__(self) -> "Allocation":
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if not self._released:
            with contextlib.suppress(*_harmless_on_exit(kind)):
                await self.release_nb()

    def _named(self) -> Attributes:
        return [(ID, str(self.number))]

    def _change(self, directive: int, attributes: Attributes,
                name: str | None = None) -> Future[None]:
        return session().request(directive, [(ID, self.id), *attributes], self._update, name)

    def _update(self, answer: Answer) -> None:
        self.nodes = node_names(answer)
        if ID not in answer:
            self._released = True
            session().end_events(
                self.number, NotFound(f"allocation {self.number} has been released", _NOT_FOUND))


def _harmless_on_exit(leaving_with: type[BaseException] | None) -> tuple[type[Error], ...]:
    """It may have expired meanwhile. A lost server must not hide the block's own exception."""
    return (NotFound, Unreachable) if leaving_with else (NotFound,)


@takes(Request)
def allocate_nb(request: Request) -> Future[Allocation]:
    """Asks for resources, and waits its turn for them. A refusal raises a subclass of Refused.

    Unless `ephemeral=False` is given, the allocation ends at the latest with this program.
    """
    if request.ephemeral is None:
        request = dataclasses.replace(request, ephemeral=True)
    return session().request(NEW, attributes_of(request), Allocation, request.name,
                             undo=lambda allocation: allocation.release_nb())


@takes(Request)
def explain_nb(request: Request) -> Future[dict[str, Any]]:
    """What `allocate` would answer now: the `verdict`, its `reason`, and the `nodes`."""
    return session().query("allot.explain", attributes_of(request), json.loads)


def inventory_nb() -> Future[list[dict[str, Any]]]:
    """Each kind of node, with its hosts, its hardware and how much of that is free."""
    return session().query("allot.inventory", [], json.loads)


def listing_nb() -> Future[dict[str, Any]]:
    """The server's `allocations`, `waiting` requests and `drained` nodes."""
    return session().query(LIST, [], json.loads)


allocate = blocking(allocate_nb)
explain = blocking(explain_nb)
inventory = blocking(inventory_nb)
listing = blocking(listing_nb)
