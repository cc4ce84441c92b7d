"""Finds the server, and proves the job's secret to it, as the `allot` command does."""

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

_SITE_URI_FILE = Path("/run/allot/uri")


def find_server(named: str | None) -> str:
    """Returns a PMIx URI. `named` is a URI, or the path of allotd's --uri-file."""
    if choice := (named or os.environ.get("PMIX_SERVER_URI") or "").strip():
        is_file = choice.startswith("file:") or ";" not in choice
        return _uri_in(Path(choice.removeprefix("file:"))) if is_file else _checked(choice)
    if _has_daemon(folder := _runtime_folder()):
        return _uri_in(folder / "uri")
    if not os.environ.get("ALLOT_RUNTIME_DIR") and os.access(_SITE_URI_FILE, os.R_OK):
        return _uri_in(_SITE_URI_FILE)
    raise Unreachable("no allot server is running; start the program with `allot run --`, start "
                      "allotd, or name a server in PMIX_SERVER_URI")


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


def _runtime_folder() -> Path:
    if chosen := os.environ.get("ALLOT_RUNTIME_DIR"):
        return Path(chosen)
    # su keeps the variable of the former user, whose folder is of no use.
    session = os.environ.get("XDG_RUNTIME_DIR", "")
    if os.path.exists(session) and os.stat(session).st_uid == os.geteuid():
        return Path(session, "allot")
    return Path(f"/tmp/allot-{os.geteuid()}")


def _has_daemon(folder: Path) -> bool:
    """A running allotd holds the folder's lock. One that was killed leaves only a stale URI."""
    try:
        status = folder.lstat()
        with open(folder / "lock", "rb") as lock:
            probe = struct.pack("hhqqi4x", fcntl.F_RDLCK, os.SEEK_SET, 0, 0, 0)
            holder = fcntl.fcntl(lock, fcntl.F_OFD_GETLK, probe)
    except OSError:
        return False
    if (not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid()
            or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)):
        raise Unreachable(f"{folder} must be a folder of yours that no one else can write to; "
                          "or name another in ALLOT_RUNTIME_DIR")
    return bool(struct.unpack_from("h", holder)[0] != fcntl.F_UNLCK)
