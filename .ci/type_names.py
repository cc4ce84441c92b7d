#!/usr/bin/python3
"""Checks that no two of the headers named define one type: that links, and corrupts memory.

Outside the tests, types may not share a name even in different namespaces."""

import re
import sys
from pathlib import Path
from typing import Iterator

LINE = re.compile(
    r"^(?:namespace (?P<opens>[\w:]+) \{|(?P<closes>\} // namespace)"
    r"|(?:struct|class|union|enum(?: class)?) (?P<type>[\w:]+)[^;<\n]* \{)", re.MULTILINE)


def types_in(header: str) -> Iterator[str]:
    namespaces: list[str] = []
    for line in LINE.finditer(Path(header).read_text()):
        if line["opens"]:
            namespaces.append(line["opens"])
        elif line["closes"]:
            namespaces.pop()
        else:
            yield "::".join([*namespaces, line["type"]])


def clashes(headers: list[str]) -> Iterator[str]:
    homes: dict[str, str] = {}
    for header in headers:
        for full_name in types_in(header):
            names = [full_name]
            bare_name = full_name.rpartition("::")[2]
            if not header.startswith("test/"):
                names.append(bare_name)
            for name in names:
                if homes.setdefault(name, header) != header:
                    yield f"{header}: {name} is defined in {homes[name]} too"


if __name__ == "__main__":
    sys.exit("\n".join(clashes(sys.argv[1:])) or None)
