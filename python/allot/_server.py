"""Finds the server, and proves the job's secret to it, for programs with no `allot` command.

test/python/one_client.py holds this and tools/client/find_server.cpp to one table of cases.
"""

import codecs
import fcntl
import hmac
import os
import secrets
import socket
import stat
import struct
from pathlib import Path

from ._errors import Unreachable
from ._pmix import Attributes

# `make tables` writes these, from tools/client/find_server.hpp.
# <server>
SERVER_VARIABLES = ["ALLOT_SERVER", "PMIX_SERVER_URI"]
SITE_URI_FILE = Path("/run/allot/uri")
NO_SERVER = "allotd is not running; start it, use `allot run`, or name a server in PMIX_SERVER_URI"
# <end>


def find_server(named: str | None) -> str:
    """Returns a PMIx URI. `named` is a URI, or the path of allotd's --uri-file."""
    if choice := _named_server(named):
        return _uri_from(choice)
    if _is_claimed(folder := runtime_folder()):
        return _uri_in(folder / "uri")
    if not os.environ.get("ALLOT_RUNTIME_DIR") and os.access(SITE_URI_FILE, os.R_OK):
        return _uri_in(SITE_URI_FILE)
    raise Unreachable(NO_SERVER)


def is_server_of(folder: Path, uri: str) -> bool:
    """Whether the server at `uri` is the one whose key the folder holds."""
    try:
        if (folder / "lock").exists():
            return _is_claimed(folder) and _uri_in(folder / "uri") == uri
        # The folder is that of `allot run` or `allot wrap`, which name their server in a variable.
        return bool(named := _named_server(None)) and _uri_from(named) == uri
    except Unreachable:
        return False


def runtime_folder() -> Path:
    """It need not exist, but must not be open to others."""
    folder = _runtime_path()
    try:
        status = folder.lstat()
    except OSError:
        return folder
    if (not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid()
            or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)):
        raise Unreachable(f"{folder} must be a folder of yours that no one else can write to; "
                          "or name another in ALLOT_RUNTIME_DIR")
    return folder


def settings_for(uri: str) -> Attributes:
    """What PMIx_tool_init needs to reach the server and be admitted."""
    settings = [("pmix.srvr.uri", _with_address(uri))]
    if secret := _job_secret():
        server, nonce = uri.partition(";")[0], secrets.token_hex(16)
        mac = hmac.new(secret, f"{server} {nonce}".encode(), "sha256").hexdigest()
        settings.append(("allot.proof", f"allot-proof-1:{nonce}:{mac}"))
    return settings


def _with_address(uri: str) -> str:
    """The URI of a job's server names its host, but libpmix takes only numbers."""
    server, scheme, place = uri.partition(";tcp4://")
    host, colon, port = place.rpartition(":")
    try:
        return server + scheme + socket.gethostbyname(host) + colon + port if scheme else uri
    except (OSError, UnicodeError) as error:
        raise Unreachable(f"cannot find the server's host {host!r}: {error}") from None


def _job_secret() -> bytes:
    """The variable holds the secret, or the path of a file that does."""
    value = os.environb.get(b"ALLOT_SECRET", b"")
    if not value.startswith(b"/"):
        return value
    path = Path(os.fsdecode(value))
    try:
        secret, mode = path.read_bytes(), path.stat().st_mode
    except OSError as error:
        raise Unreachable(f"ALLOT_SECRET: {path}: {error.strerror}") from None
    if mode & (stat.S_IRWXG | stat.S_IRWXO):
        raise Unreachable(f"{path} holds a secret, so its mode must be 0600")
    return secret.removeprefix(codecs.BOM_UTF8).strip()


def _named_server(named: str | None) -> str:
    choices = named or "", *(os.environ.get(name, "") for name in SERVER_VARIABLES)
    return next(filter(None, map(str.strip, choices)), "")


def _uri_from(named: str) -> str:
    is_file = named.startswith("file:") or ";" not in named
    return _uri_in(Path(named.removeprefix("file:"))) if is_file else _checked(named)


def _uri_in(path: Path) -> str:
    try:
        return _checked(path.read_text(encoding="utf-8-sig", errors="replace"))
    except OSError as error:
        raise Unreachable(f"cannot find allotd: {path}: {error.strerror}") from None


def _checked(text: str) -> str:
    uri = text.strip().partition("\n")[0].strip()
    if ";tcp" not in uri:
        raise Unreachable(f"{uri[:80]!r} is not the URI of a PMIx server")
    return uri


def _runtime_path() -> Path:
    if chosen := os.environ.get("ALLOT_RUNTIME_DIR"):
        return Path(chosen)
    # su keeps the variable of the former user, whose folder is of no use.
    session = os.environ.get("XDG_RUNTIME_DIR", "")
    if os.path.exists(session) and os.stat(session).st_uid == os.geteuid():
        return Path(session, "allot")
    return Path(f"/tmp/allot-{os.geteuid()}")


def _is_claimed(folder: Path) -> bool:
    """A running allotd holds the folder's lock. One that was killed leaves only a stale URI."""
    try:
        with open(folder / "lock", "rb") as lock:
            probe = struct.pack("hhqqi4x", fcntl.F_RDLCK, os.SEEK_SET, 0, 0, 0)
            holder = fcntl.fcntl(lock, fcntl.F_OFD_GETLK, probe)
    except OSError:
        return False
    return bool(struct.unpack_from("h", holder)[0] != fcntl.F_UNLCK)
