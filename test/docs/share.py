#!/usr/bin/python3
"""The man pages, the bash completion and the systemd unit, against the programs as built."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ.get("ALLOT_BUILDDIR", ".")).resolve()
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")


def output_of(*command):
    environment = dict(os.environ, PATH=f"{BUILD}:{os.environ['PATH']}")
    return subprocess.run(command, env=environment, check=True, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout


def needs(package, present):
    if not present:
        print(f"SKIP: a test of share/ needs {package}", file=sys.stderr)
    return unittest.skipUnless(present, package)


def options_in(text):
    return set(re.findall(r"--[a-z][-a-z]+", text.replace("\\-", "-"))) - {"--help"}


def completions(line):
    script = f"""source {BASH_COMPLETION}; source {BUILD}/share/completions/allot
        COMP_LINE="$*" COMP_POINT=${{#COMP_LINE}} COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _allot "$1"; echo "${{COMPREPLY[@]}}" """
    return output_of("bash", "-c", script, "bash", *line.split(" ")).split()


class Share(unittest.TestCase):
    @needs("help2man", shutil.which("help2man"))
    def test_the_page_of_allot_covers_every_command_and_option(self):
        listing = output_of("allot", "--help").split("Subcommands:\n")[1].split("\n\n")[0]
        commands = re.findall(r"^  (\w+)", listing, re.MULTILINE)
        self.assertIn("match", commands)
        page = (BUILD / "share/allot.1").read_text()
        for command in commands:
            section = page.split(f'.SH "ALLOT {command.upper()}"')[1].split(".SH")[0]
            self.assertEqual(options_in(section), options_in(output_of("allot", command, "--help")))

    @needs("help2man", shutil.which("help2man"))
    def test_the_page_of_allotd_covers_every_option(self):
        self.assertEqual(options_in((BUILD / "share/allotd.1").read_text()),
                         options_in(output_of("allotd", "--help")))

    @needs("bash-completion", BASH_COMPLETION.exists())
    def test_completion(self):
        for line, expected in [("allot ma", ["match"]),
                               ("allot alloc --dry", ["--dry-run"]),
                               ("allot alloc --nt", ["--ntasks"]),
                               ("allot match --format t", ["text", "tree"]),
                               ("allot match --cluster ", []),
                               ("allotd --uri", ["--uri-file"])]:
            self.assertEqual(completions(line), expected, line)

    @needs("systemd", shutil.which("systemd-analyze"))
    def test_the_unit_is_valid_and_uses_options_that_exist(self):
        unit = (BUILD / "share/allotd.service").read_text()
        self.assertLessEqual(options_in(unit), options_in(output_of("allotd", "--help")))
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, "allotd.service")
            copy.write_text(re.sub(r"ExecStart=\S+", f"ExecStart={BUILD}/allotd", unit))
            self.assertNotIn("allotd", output_of("systemd-analyze", "verify", "--man=no", copy))


if __name__ == "__main__":
    result = unittest.main(exit=False).result
    if not result.wasSuccessful() or (result.skipped and os.environ.get("ALLOT_NO_SKIP")):
        sys.exit(1)
    sys.exit(77 if result.skipped else 0)
