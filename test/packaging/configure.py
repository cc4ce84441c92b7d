#!/usr/bin/python3
"""What configure needs and refuses, and whether the packages keep up with it."""

import os
import re
import shutil
import site
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(os.environ.get("ALLOT_SRCDIR", Path(__file__).resolve().parents[2]))
CONFIGURE_AC = (SOURCE / "configure.ac").read_text()
# As Debian names them.
NEEDED = re.findall(r"^ALLOT_NEED_\w+\(.*\[([-\w]+)\]\)$", CONFIGURE_AC, re.MULTILINE)


def configure(change_modules, *arguments):
    """Runs configure with a copy of pkg-config's files. Returns its end, and its Makefile."""
    folders = subprocess.check_output(["pkg-config", "--variable=pc_path", "pkg-config"], text=True)
    folders = f"{os.environ.get('PKG_CONFIG_PATH', '')}:{folders.strip()}".split(":")
    with tempfile.TemporaryDirectory(prefix="allot-") as name:
        modules = Path(name, "modules")
        modules.mkdir()
        for folder in reversed(folders):
            for module in Path(folder).glob("*.pc"):
                if module.exists():
                    shutil.copy(module, modules)
        change_modules(modules)
        # configure refuses a source folder that has been configured, so it gets a copy.
        source = Path(name, "source")
        shutil.copytree(SOURCE / "build-aux", source / "build-aux")
        for needed in ["configure", "Makefile.in", "matcher/graph/cluster.hpp"]:
            (source / needed).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(SOURCE / needed, source / needed)
        end = subprocess.run(
            ["./configure", "--disable-dependency-tracking", *arguments], cwd=source, text=True,
            env=dict(os.environ, PKG_CONFIG_LIBDIR=str(modules), PKG_CONFIG_PATH=""),
            capture_output=True)
        return end, (source / "Makefile").read_text() if end.returncode == 0 else ""


class Configure(unittest.TestCase):
    def test_hwloc_3_is_refused(self):
        def claim_version_3(modules):
            module = modules / "hwloc.pc"
            module.write_text(re.sub(r"Version:.*", "Version: 3.0.0", module.read_text()))

        end, _ = configure(claim_version_3)
        self.assertNotEqual(end.returncode, 0)
        self.assertIn("hwloc 3.x is not supported", end.stderr)

    def test_check_help2man_and_python_are_optional(self):
        end, makefile = configure(lambda modules: (modules / "check.pc").unlink(missing_ok=True),
                                  "ac_cv_prog_HELP2MAN=", "PYTHON=:")
        self.assertEqual(end.returncode, 0, end.stderr)
        self.assertIn("without Check", end.stderr)
        self.assertIn("without help2man", end.stderr)
        self.assertNotRegex(makefile, r"(?m)^man1_MANS = share")

    def test_the_python_package_goes_where_python_looks(self):
        folder = site.getsitepackages()[0]
        prefix, _, rest = folder.rpartition("/lib")
        _, makefile = configure(lambda modules: None, f"--prefix={prefix}",
                                f"PYTHON={sys.executable}")
        self.assertIn(f"\npythondir = ${{prefix}}/lib{rest}\n", makefile)


class Packages(unittest.TestCase):
    def test_debian_depends_on_all_that_configure_needs(self):
        self.assertIn("libpmix-dev", NEEDED)
        source_stanza = (SOURCE / "debian/control").read_text().split("\n\n")[0]
        self.assertLessEqual(set(NEEDED), set(re.findall(r"[-\w]+", source_stanza)))

    def test_the_spack_recipe_depends_on_all_that_configure_needs(self):
        recipe = (SOURCE / "packaging/spack_repo/allot/packages/allot/package.py").read_text()
        named = {name.replace("-", "") for name in re.findall(r'depends_on\("([-\w]+)', recipe)}
        other_names = {"zlib1g": "zlibapi", "zmq": "libzmq", "event": "libevent"}
        for package in NEEDED:
            with self.subTest(package):
                library = re.sub(r"^lib|3?-dev$|-graph", "", package).replace("-", "")
                self.assertIn(other_names.get(library, library), named)

    def test_debian_has_the_same_version(self):
        version = re.search(r"AC_INIT\(\[allot\], \[(.*?)\]", CONFIGURE_AC)[1]
        newest = (SOURCE / "debian/changelog").read_text().splitlines()[0]
        self.assertIn(f"allot ({version})", newest)


if __name__ == "__main__":
    if not (SOURCE / "configure").exists():
        sys.exit("run autoreconf first")
    unittest.main()
