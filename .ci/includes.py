#!/usr/bin/python3
"""Checks that the includes of the files named run one way."""

import re
import sys
from pathlib import Path
from typing import Iterator

# What each folder may include, besides itself and whatever those may include.
BELOW: dict[str, list[str]] = {
    "matcher/text/": [],
    "matcher/jobspec/": ["matcher/text/"],
    "matcher/graph/": ["matcher/jobspec/"],
    "matcher/read/": ["matcher/graph/"],
    "matcher/state/": ["matcher/graph/"],
    "matcher/search/": ["matcher/state/"],
    # The writers print an outcome, but start no search.
    "matcher/write/": ["matcher/state/", "matcher/search/outcome.hpp"],
    "attrs/": ["matcher/read/", "matcher/search/", "matcher/write/", "allot.h"],
    "include/": [],
    "plugin/config/": ["attrs/"],
    "plugin/holding/": ["attrs/"],
    "plugin/calendar/": ["plugin/holding/"],
    "plugin/ledger/": ["plugin/calendar/", "plugin/config/"],
    "plugin/steps/": ["plugin/ledger/"],
    "plugin/store/": ["plugin/ledger/"],
    "plugin/queue/": ["plugin/ledger/"],
    "plugin/schedule/": ["plugin/queue/", "plugin/steps/"],
    "plugin/growth/": ["plugin/schedule/"],
    "plugin/query/": ["plugin/schedule/"],
    "plugin/serve/": ["plugin/query/", "plugin/store/", "plugin/growth/"],
    # Hosts reach the plugin through allot.h alone.
    "tools/process/": ["attrs/"],
    "tools/events/": ["tools/process/"],
    "tools/net/": ["tools/process/"],
    "tools/secret/": ["tools/process/"],
    "tools/rendezvous/": ["tools/process/"],
    "tools/host/": ["tools/process/"],
    "tools/pmix/": ["tools/net/", "tools/secret/"],
    "tools/gate/": ["tools/events/", "tools/net/", "tools/secret/"],
    "tools/compat/mpirun/": [],
    "tools/compat/server/": ["tools/gate/", "tools/pmix/"],
    "tools/server/": ["tools/compat/server/", "tools/host/"],
    "tools/relay/": ["tools/pmix/"],
    "tools/gpus/": ["attrs/"],
    "tools/ranks/": ["tools/process/", "tools/gpus/", "tools/batch/slurm/names.hpp"],
    "tools/wire/": ["tools/events/", "tools/net/"],
    "tools/batch/": ["tools/ranks/", "tools/rendezvous/"],
    "tools/worker/": ["tools/wire/", "tools/batch/"],
    "tools/mpi/": ["tools/wire/", "tools/batch/"],
    "tools/journal/": ["tools/wire/"],
    "tools/dispatch/": ["tools/mpi/", "tools/journal/", "tools/attach/"],
    "tools/parent/": ["tools/dispatch/"],
    "tools/client/": ["tools/pmix/", "tools/rendezvous/", "tools/command/"],
    "tools/attach/": ["tools/client/", "tools/relay/", "tools/server/"],
    "tools/preload/": ["tools/relay/", "tools/host/", "tools/mpi/"],
    "tools/command/": ["tools/process/"],
    # `allot match` and `allot replay` run the scheduler on a clock of their own.
    "tools/cli/": ["tools/preload/", "tools/worker/", "tools/parent/", "plugin/schedule/"],
    "tools/allotd/": ["tools/attach/", "tools/parent/", "tools/command/"],
    "examples/": ["allot.h"],
    "python/": [],
    "test/": ["examples/", "plugin/serve/", "tools/cli/", "tools/allotd/"],
}
NOT_IN_MATCHER = re.compile(r"pmix.*|chrono|ctime|(sys/)?time\.h|thread|mutex|future|pthread\.h")
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])(.*?)[">]')


def reach(folder: str) -> tuple[str, ...]:
    return (folder, *(far for near in BELOW.get(folder, []) for far in reach(near)))


def faults(path: str) -> Iterator[str]:
    folder = next((one for one in BELOW if path.startswith(one)), None)
    if folder is None:
        yield f"{path}: its folder has no place in the order of includes"
        return
    for number, line in enumerate(Path(path).read_text().splitlines(), 1):
        include = INCLUDE.match(line)
        if not include:
            continue
        header = include[2].replace("include/allot.h", "allot.h")
        if path.startswith("include/") or (
                "/" not in header and Path(path).with_name(header).exists()):
            continue
        ours = include[1] == '"' or header.startswith((*BELOW, "allot.h"))
        if ours and (".." in header or not header.startswith(reach(folder))):
            yield f"{path}:{number}: {folder} may not include {header}"
        elif path.startswith("matcher/") and NOT_IN_MATCHER.fullmatch(header):
            yield f"{path}:{number}: the matcher knows no PMIx, clock or threads: {header}"


if __name__ == "__main__":
    sys.exit("\n".join(fault for path in sys.argv[1:] for fault in faults(path)) or None)
