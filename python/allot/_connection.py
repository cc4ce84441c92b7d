"""The process's one PMIx connection, as a rank or as a tool."""

import concurrent.futures
import contextlib
import itertools
import os
import re
import signal
import threading
from typing import Any, Callable, Iterator, Sequence

from . import _pmix
from ._errors import UNREACH, Unreachable
from ._pmix import Answer, Attributes, InfoArray
from ._server import settings_for

Callback = Callable[[int, Answer], None]

LOST_CONNECTION = -61
# On losing its server, libpmix hands each call an empty reply, which some releases try to read.
_SIGNS_OF_LOSS = (-49, -50, LOST_CONNECTION)
_NO_ACTION_TAKEN, _ACTION_COMPLETE = -331, -334
_SECONDS_TO_CONNECT = 30
_JOB_OF_ALLOT_RUN = re.compile("job-[0-9a-f]{16}")
# Unless this is 0, a lost server is reported a second late.
_EVENT_DELAY = "PMIX_MCA_pmix_event_caching_window"
# A server puts this in the events that it passes on from its other peers, who may make up any.
_FROM_A_PEER = "pmix.srvr.internal.notify"


class Connection:
    """Answers every call exactly once: with UNREACH if the server is lost.

    Callbacks run on PMIx's progress thread, or on the caller's if nothing could be sent, and must
    not block.
    """

    def __init__(self, uri: str | None, events: Sequence[int], on_event: Callback) -> None:
        """Connects as a tool to `uri`, or with none as the rank that a launcher started."""
        self._ffi, self._lib = _pmix.load()
        self._is_rank = uri is None
        self._on_event = on_event
        self._changed = threading.Condition()
        self._calls: dict[int, Callback] = {}
        self._sent: dict[int, InfoArray] = {}  # PMIx may read these until it has answered
        self._numbers = itertools.count(1)
        self._lost = False
        self._reply_function = self._ffi.callback("pmix_info_cbfunc_t", self._receive_reply)
        self._event_function = self._ffi.callback("pmix_notification_fn_t", self._receive_event)

        name = self._ffi.new("pmix_proc_t *")
        with _environment_for(self._is_rank):
            self._handler = _in_thread(lambda: self._initialize(name, uri, events))
        self.namespace: str = self._ffi.string(name.nspace).decode()
        self.rank: int = name.rank

    def allocate(self, directive: int, attributes: Attributes, done: Callback) -> None:
        # As all are required, a server refuses what it would otherwise pass over in silence.
        request = InfoArray(attributes, required=True)
        self._start(request, done, self._lib.PMIx_Allocation_request_nb,
                    directive, request.pointer, request.size)

    def query(self, key: str, qualifiers: Attributes, done: Callback) -> None:
        array = InfoArray(qualifiers)
        keys = array.new("char *[]", [array.new("char[]", _pmix.c_string(key)), self._ffi.NULL])
        query = array.new("pmix_query_t *", (keys, array.pointer, array.size))
        self._start(array, done, self._lib.PMIx_Query_info_nb, query, 1)

    def close(self, seconds: float) -> None:
        """Waits for open calls, since PMIx must not call into an interpreter that has ended."""
        with self._changed:
            self._changed.wait_for(lambda: not self._calls, seconds)
        self._fail_all()
        self._lib.PMIx_Deregister_event_handler(self._handler, self._ffi.NULL, self._ffi.NULL)
        # libpmix 4 cannot finalize a tool safely. Its server sees it leave all the same.
        if self._is_rank:
            self._lib.PMIx_Finalize(self._ffi.NULL, 0)

    def _initialize(self, name: Any, uri: str | None, events: Sequence[int]) -> int:
        null = self._ffi.NULL
        if uri is None:
            status = self._lib.PMIx_Init(name, null, 0)
        else:
            settings = InfoArray(settings_for(uri))
            status = self._lib.PMIx_tool_init(name, settings.pointer, settings.size)
        if status == 0:
            codes = [LOST_CONNECTION, *events]
            status = self._lib.PMIx_Register_event_handler(codes, len(codes), null, 0,
                                                           self._event_function, null, null)
        if status < 0:
            server = f"the server at {uri!r}" if uri else "the launcher's PMIx server"
            word = self._ffi.string(self._lib.PMIx_Error_string(status)).decode()
            raise Unreachable(f"{server} is gone, or does not admit you ({word})")
        return int(status)

    def _start(self, data: InfoArray, done: Callback, send: Any, *arguments: object) -> None:
        with self._changed:
            number, lost = next(self._numbers), self._lost
            self._calls[number], self._sent[number] = done, data
        token = self._ffi.cast("void *", number)
        if status := UNREACH if lost else send(*arguments, self._reply_function, token):
            self._finish(number, status, {})

    def _finish(self, number: int, status: int, answer: Answer) -> None:
        with self._changed:
            self._sent.pop(number, None)
            done = self._calls.pop(number, None)
            # Under the lock, so that `close` also waits for any call that this one leads to.
            if done:
                done(UNREACH if status in _SIGNS_OF_LOSS else status, answer)
            self._changed.notify_all()

    def _fail_all(self) -> None:
        with self._changed:
            self._lost = True
            calls, self._calls = self._calls, {}
            for done in calls.values():
                done(UNREACH, {})
            self._changed.notify_all()
        self._on_event(LOST_CONNECTION, {})

    def _receive_reply(self, status: int, infos: Any, size: int, token: Any, release: Any,
                       release_data: Any) -> None:
        answer = _pmix.read(infos, size)
        if release:
            release(release_data)
        self._finish(int(self._ffi.cast("uintptr_t", token)), status, answer)

    def _receive_event(self, _handler: int, code: int, _source: Any, infos: Any, size: int,
                       _results: Any, _count: int, handled: Any, handled_data: Any) -> None:
        details = _pmix.read(infos, size)
        if _FROM_A_PEER not in details and code == LOST_CONNECTION:
            self._fail_all()
        elif _FROM_A_PEER not in details:
            self._on_event(code, details)
        if handled:
            # An MPI library must hear of a lost server too, but not of allot's own events.
            verdict = _NO_ACTION_TAKEN if code == LOST_CONNECTION else _ACTION_COMPLETE
            handled(verdict, self._ffi.NULL, 0, self._ffi.NULL, self._ffi.NULL, handled_data)


def is_rank() -> bool:
    """Whether a launcher started this process as a PMIx client.

    Under `allot run` it is better a tool: all the programs of a script there inherit one rank's
    name, and the first to end would end the allocations of the others.
    """
    namespace = os.environ.get("PMIX_NAMESPACE", "") if "PMIX_RANK" in os.environ else ""
    return bool(_pmix.load()[1].PMIx_Initialized()
                or (namespace and not _JOB_OF_ALLOT_RUN.fullmatch(namespace)))


@contextlib.contextmanager
def _environment_for(rank: bool) -> Iterator[None]:
    """Changes the variables that libpmix reads, but not those that children will get."""
    # With these, a tool would pose as a rank of the job that started it.
    hidden = () if rank else ("PMIX_NAMESPACE", "PMIX_RANK", "PMIX_SECURITY_MODE")
    for name in hidden:
        os.unsetenv(name)
    os.putenv(_EVENT_DELAY, "0")
    try:
        yield
    finally:
        for name in *hidden, _EVENT_DELAY:
            if name in os.environ:
                os.putenv(name, os.environ[name])
            else:
                os.unsetenv(name)


def _in_thread(initialize: Callable[[], int]) -> int:
    """libpmix never returns from initializing if its server stalls at the wrong moment."""
    outcome: concurrent.futures.Future[int] = concurrent.futures.Future()

    def attempt() -> None:
        # The progress thread inherits this mask, and so leaves signals to the main thread.
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            outcome.set_result(initialize())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, name="allot-connect", daemon=True).start()
    try:
        return outcome.result(_SECONDS_TO_CONNECT)
    except concurrent.futures.TimeoutError:
        raise Unreachable(f"the server did not answer within {_SECONDS_TO_CONNECT} seconds")
