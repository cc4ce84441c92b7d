#!/usr/bin/python3
"""usage: tidy.py SCRATCH-FOLDER COMPILER-FLAG... <FILES

Runs clang-tidy on the files named on standard input. Most of its time goes to the standard
headers, so the C++ files of one folder are handed to it as one unit.
"""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

COMPILE_ERROR = re.compile(r"^(\S+?):\d+:\d+: error: .*\[clang-diagnostic-error\]$", re.MULTILINE)


def complaints(files: list[Path], scratch: Path, flags: list[str]) -> str:
    unit = files[0]
    if len(files) > 1:
        unit = scratch / f"{unit.parent.name}-{hash(tuple(files)):x}.cc"
        unit.write_text("".join(f'#include "{file}" // NOLINT\n' for file in files))
    standard = "-std=gnu99" if unit.suffix == ".c" else "-std=c++20"
    run = subprocess.run(
        ["clang-tidy", "--quiet", "--config-file=.clang-tidy", unit, "--", standard, *flags],
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if run.returncode == 0:
        return ""
    broken = {Path(name) for name in COMPILE_ERROR.findall(run.stdout)}
    if not broken or len(files) == 1:
        return run.stdout or f"{unit}: clang-tidy ended with status {run.returncode}\n"
    # A folder's separate programs may give two private things one name, so they are parted.
    apart = [file for file in files[1:] if file in broken] or files[len(files) // 2:]
    print("Checked apart, for a clash of private names:", *map(os.path.relpath, apart), flush=True)
    rest = [file for file in files if file not in apart]
    return complaints(rest, scratch, flags) + complaints(apart, scratch, flags)


def main() -> int:
    scratch = Path(sys.argv[1])
    scratch.mkdir(exist_ok=True)
    units: dict[Path, list[Path]] = {}
    for file in (Path(name).resolve() for name in sys.stdin.read().splitlines()):
        units.setdefault(file if file.suffix == ".c" else file.parent, []).append(file)
    failed = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for text in pool.map(lambda unit: complaints(unit, scratch, sys.argv[2:]), units.values()):
            print(text, end="", flush=True)
            failed += bool(text)
    print(f"clang-tidy found fault with {failed} of {len(units)} units")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
