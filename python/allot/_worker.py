"""Runs as a script on a slot, and makes an executor's calls. It imports nothing of the package.

Its worker gives it three pipes. A call comes on the first: a line with the allocation's number, and
then pickles. The pickled outcome goes to the second. The call's exit code, CPU time and peak memory
on the third say that it is over, and has left nothing running. Otherwise this process exits.

With the argument "fork", each call is made by a child of its own, and this process never runs any
of the user's code. With "reuse" it makes the calls itself, and with "initialize" its first call
comes after that of an initializer.
"""

import atexit
import ctypes
import gc
import importlib
import io
import os
import pickle
import resource
import signal
import struct
import sys
import threading
import traceback
from typing import Any, BinaryIO, Callable, NoReturn

FAILURE_MARK = b"\xffallot: the call has failed\xff"
_PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER = 4, 36
_PASSED_ON = {signal.SIGUSR1, signal.SIGUSR2, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT,
              signal.SIGTERM}


def _read_call(calls: BinaryIO) -> Callable[[], object]:
    # The driver's module path comes first, since the call may refer to modules on it.
    sys.path[:] = pickle.load(calls)
    parts = pickle.Unpickler(calls)
    function, count, names = parts.load()
    args = [parts.load() for _ in range(count)]
    kwargs = {name: parts.load() for name in names}
    return lambda: function(*args, **kwargs)


class Calls:
    def __init__(self, cloudpickle_folder: str, is_to_initialize: bool) -> None:
        self._is_to_initialize = is_to_initialize
        pipes = os.environ.pop("ALLOT_CHANNELS").split()
        self._calls, self._results, self._returns = map(int, pipes)
        for pipe in self._calls, self._results, self._returns:
            os.set_inheritable(pipe, False)
        sys.path[0] = cloudpickle_folder
        self._cloudpickle = importlib.import_module("cloudpickle")
        del sys.path[0]
        self._directory = os.getcwd()
        self.is_in_step = True  # false once a call has been left half read

    def await_next(self) -> bytes:
        """Returns the allocation's number, or nothing at the end. It reads no further."""
        line = b""
        while (byte := os.read(self._calls, 1)) not in b"\n":
            line += byte
        return line

    def make(self, allocation: bytes) -> int:
        """Returns the exit code."""
        os.environb[b"ALLOT_ID"] = allocation
        self.is_in_step = False
        with open(self._results, "wb", closefd=False) as results:
            try:
                os.chdir(self._directory)
                # It is sent as it is pickled, and so is never held twice.
                self._cloudpickle.dump(self._call(), results, pickle.HIGHEST_PROTOCOL)
                return 0
            except BaseException as error:
                results.write(self._failure(error))
                return 1

    def report(self, code: int, cpu_seconds: float, peak_memory_kib: int) -> None:
        os.write(self._returns, struct.pack("qdq", code, cpu_seconds, peak_memory_kib))

    def _call(self) -> object:
        with open(self._calls, "rb", closefd=False) as calls:
            if self._is_to_initialize:
                _read_call(calls)()
                self._is_to_initialize = False
            call = _read_call(calls)
        self.is_in_step = True
        return call()

    def _failure(self, error: BaseException) -> bytes:
        """It may follow the start of a result that could not be pickled, so its size comes last."""
        trace = "".join(traceback.format_exception(error))
        try:
            pickle.loads(packed := self._cloudpickle.dumps((error, trace)))
        except Exception:
            packed = pickle.dumps((RuntimeError(f"{type(error).__name__}: {error}"), trace))
        return bytes(packed + len(packed).to_bytes(8, "little") + FAILURE_MARK)


def _flush(files: list[Any]) -> None:
    for file in files:
        try:
            file.flush()
        except (OSError, ValueError, AttributeError):
            continue  # it is closed


def _exit(code: int, libc: ctypes.CDLL) -> NoReturn:
    """Ends as Python would, but for taking its own modules apart, which costs more than a call."""
    if code == 0:
        threading._shutdown()  # type: ignore[attr-defined]
        atexit._run_exitfuncs()
    gc.collect()
    # Texts are flushed into buffers, and those into files.
    files = [one for one in gc.get_objects() if isinstance(one, io.IOBase)]
    _flush([*files, *files, sys.stdout, sys.stderr])
    libc.fflush(None)
    os._exit(code)


def _supervise(child: int) -> tuple[int, resource.struct_rusage]:
    """Passes on what the supervisor sends. Whoever signals a whole job reaches the child too."""
    while True:
        received = signal.sigwaitinfo({signal.SIGCHLD, *_PASSED_ON})
        if received.si_signo == signal.SIGCHLD:
            ended, status, usage = os.wait4(child, os.WNOHANG)
            if ended:
                return os.waitstatus_to_exitcode(status), usage
        elif received.si_pid == os.getppid() and received.si_signo != signal.SIGTERM:
            os.kill(child, received.si_signo)


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def fork_for_each(calls: Calls, libc: ctypes.CDLL) -> None:
    libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    former = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD, *_PASSED_ON})
    modules = len(sys.modules)
    gc.freeze()
    while allocation := calls.await_next():
        if not (child := os.fork()):
            signal.pthread_sigmask(signal.SIG_SETMASK, former)
            code = calls.make(allocation)
            # A module may have its own work to do at the end, as mpi4py has with MPI_Finalize.
            # After a failure, that would wait for ranks that are waiting for this one.
            if code == 0 and len(sys.modules) > modules:
                return
            _exit(code, libc)
        code, usage = _supervise(child)
        if code < 0:
            _die_by(-code, libc)
        if code or _has_children():
            os._exit(code)
        calls.report(0, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)


def _die_by(number: int, libc: ctypes.CDLL) -> None:
    libc.prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)  # the child's core file is the one that is wanted
    libc.signal(number, None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {number})
    os.kill(os.getpid(), number)


def make_each(calls: Calls, libc: ctypes.CDLL) -> None:
    reported = 0.0
    while allocation := calls.await_next():
        code = calls.make(allocation)
        if not calls.is_in_step:
            _exit(code, libc)
        _flush([sys.stdout, sys.stderr])
        libc.fflush(None)
        usages = [*map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))]
        cpu_seconds = sum(usage.ru_utime + usage.ru_stime for usage in usages)
        calls.report(code, cpu_seconds - reported, max(usage.ru_maxrss for usage in usages))
        reported = cpu_seconds


if __name__ == "__main__":
    serve = fork_for_each if sys.argv[1] == "fork" else make_each
    serve(Calls(sys.argv[2], sys.argv[1] == "initialize"), ctypes.CDLL(None))
