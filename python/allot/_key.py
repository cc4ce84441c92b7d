"""Adds the operator's key to a request, as tools/client/credentials.cpp does for the command."""

import os
from pathlib import Path

from ._keywords import OPTIONS
from ._pmix import Attributes
from ._server import is_server_of, runtime_folder

_KEY, _PRIORITY = OPTIONS["key_file"]["key"], OPTIONS["priority"]["key"]


def with_key_in(file: str | os.PathLike[str], request: Attributes) -> Attributes:
    key = Path(file).read_text(encoding="utf-8-sig").strip() if _lacks_key(request) else ""
    return [*request, (_KEY, key)] if key else request


def with_own_key(uri: str, request: Attributes) -> Attributes:
    """The key in the user's runtime folder goes only to that folder's server."""
    if not _lacks_key(request):
        return request
    folder = runtime_folder()
    is_due = is_server_of(folder, uri) and os.access(folder / "key", os.R_OK)
    return with_key_in(folder / "key", request) if is_due else request


def _lacks_key(request: Attributes) -> bool:
    keys = {key for key, _ in request}
    return _KEY not in keys and _PRIORITY in keys
