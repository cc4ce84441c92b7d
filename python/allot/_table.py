"""client.json, the table that this package shares with the `allot` command."""

import json
from pathlib import Path
from typing import Any

_table = json.loads(Path(__file__).with_name("client.json").read_bytes())

SERVER_VARIABLES: list[str] = _table["server_variables"]
SITE_URI_FILE = Path(_table["site_uri_file"])
NO_SERVER: str = _table["no_server"]
NEED_KEY: list[str] = _table["need_key"]
OPTIONS: dict[str, dict[str, Any]] = {
    row["keyword"]: row for row in _table["options"] if "keyword" in row}
