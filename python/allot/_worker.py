"""Runs as a script on each rank of a function's task. It imports nothing from the package.

Nodes may share no file system, so the call comes on standard input, and the result goes to
standard output. Launchers merge the output of ranks by lines, and so it is sent as short lines that
each name their rank. What the function prints goes to standard error.
"""

import binascii
import os
import pickle
import sys

MARK = b"allot-result"
_BYTES_IN_LINE = 720  # srun splits a line of more than 1,024 characters


def _failure(error: BaseException) -> bytes:
    import traceback

    trace = "".join(traceback.format_exception(error))
    try:
        pickle.loads(packed := _dumps((None, error, trace)))
        return packed
    except Exception:
        return _dumps((None, RuntimeError(f"{type(error).__name__}: {error}"), trace))


def _dumps(value: object) -> bytes:
    import cloudpickle

    return bytes(cloudpickle.dumps(value))


def _send(channel: int, outcome: bytes) -> None:
    """An empty line ends it."""
    start = b"%s %d " % (MARK, int(os.environ["ALLOT_RANK"]))
    for at in range(0, len(outcome) + _BYTES_IN_LINE, _BYTES_IN_LINE):
        os.write(channel, start + binascii.b2a_base64(outcome[at:at + _BYTES_IN_LINE]))


def main() -> None:
    channel = os.dup(1)
    os.dup2(2, 1)
    try:
        sys.path[:], call = pickle.load(sys.stdin.buffer)
        function, args, kwargs = pickle.loads(call)
        del call
        outcome = _dumps((function(*args, **kwargs), None, ""))
    except BaseException as error:
        _send(channel, _failure(error))
        sys.stdout.flush()
        # Without MPI_Finalize, which would wait for ranks that are waiting for this one.
        os._exit(1)
    _send(channel, outcome)


if __name__ == "__main__":
    main()
