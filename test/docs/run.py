#!/usr/bin/python3
"""Runs the `console` blocks of the manual, or of the pages named.

In a block, a line that starts with "$ " is a command. The lines after it must be among the lines
that it prints, in their order; "..." matches anything. A command must succeed, unless it ends with
a comment such as "# exits with 3".

A page's commands share one shell, which starts in a scratch folder with links to the
source's folders, and to the build folder as `build`.
"""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

SOURCE = Path(os.environ.get("ALLOT_SRCDIR", Path(__file__).resolve().parents[2]))
BUILD = Path(os.environ.get("ALLOT_BUILDDIR", ".")).resolve()
SECONDS_UNTIL_HUNG = 120


@dataclass
class Command:
    line: int
    text: str
    expected: list = field(default_factory=list)

    def exit_code(self):
        stated = re.search(r"\s# exits with (\d+)$", self.text)
        return stated[1] if stated else "0"

    def is_unfinished(self):
        here = re.search(r"(?<!<)<<-?\s*['\"]?(\w+)", self.text)
        return self.text.endswith("\\") or (here and here[1] not in self.text.splitlines()[1:])


def commands_in(page):
    commands = []
    indent = None
    for number, line in enumerate(page.read_text().splitlines(), 1):
        if line.lstrip().startswith("```"):
            indent = line.index("`") if line.strip() == "```console" else None
        elif indent is None:
            continue
        elif commands and commands[-1].is_unfinished():
            commands[-1].text += "\n" + line[indent:]
        elif line.startswith("$ ", indent):
            commands.append(Command(number, line[indent + 2:]))
        elif line.strip() not in ("", "..."):
            commands[-1].expected.append(line.strip())
    return commands


def run_shell(commands, scratch):
    """Leaves each command's output and status in `scratch`, and no process behind."""
    root = scratch / "root"
    root.mkdir()
    (root / "build").symlink_to(BUILD)
    for entry in SOURCE.iterdir():
        if entry.is_dir() and entry.name != "build":
            (root / entry.name).symlink_to(entry)
    runtime = scratch / "run"
    runtime.mkdir(mode=0o700)
    # libpmix may empty TMPDIR, following links, so it must not contain those above.
    temporary = scratch / "tmp"
    temporary.mkdir()
    script = "".join(
        f"{{ {command.text}\n}} >{scratch}/{at}.out 2>&1; echo $? >{scratch}/{at}.status\n"
        for at, command in enumerate(commands))
    environment = dict(os.environ, PATH=f"{BUILD}:/usr/bin:{os.environ['PATH']}",
                       PYTHONPATH=str(SOURCE / "python"), PYTHONDONTWRITEBYTECODE="1",
                       ALLOT_RUNTIME_DIR=str(runtime), TMPDIR=str(temporary),
                       PMIX_MCA_psec="native", LC_ALL="C.UTF-8")
    shell = subprocess.Popen(["bash", "-c", script], cwd=root, env=environment,
                             stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            shell.wait(SECONDS_UNTIL_HUNG)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()


def fault_in(command, output, status):
    if not status:
        return "did not finish"
    if status != command.exit_code():
        return f"exited with {status}, not {command.exit_code()}"
    printed = (line.strip() for line in output.splitlines())
    for line in command.expected:
        pattern = ".*".join(re.escape(piece) for piece in line.split("..."))
        if not any(re.fullmatch(pattern, one) for one in printed):
            return f"did not print: {line}"
    return None


def text_of(path):
    return path.read_text(errors="replace").strip() if path.exists() else ""


def failures_in(page, commands):
    failures = 0
    with tempfile.TemporaryDirectory(prefix="allot-") as name:
        scratch = Path(name)
        run_shell(commands, scratch)
        for at, command in enumerate(commands):
            output = text_of(scratch / f"{at}.out")
            fault = fault_in(command, output, text_of(scratch / f"{at}.status"))
            if fault:
                print(f"{page}:{command.line}: $ {command.text}\n{output}\n--- {fault}\n")
                failures += 1
    return failures


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    pages = [Path(name) for name in sys.argv[1:]]
    total = failed = 0
    for page in pages or [*SOURCE.glob("README.md"), *sorted(SOURCE.glob("docs/*.md"))]:
        commands = commands_in(page)
        total += len(commands)
        failed += failures_in(page, commands)
    print(f"docs: {total - failed} passed, {failed} failed")
    return 1 if failed or not total else 0


if __name__ == "__main__":
    sys.exit(main())
