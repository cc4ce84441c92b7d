"""allot's recipe for Spack 1.0 and later."""

# Spack's recipes take their directives from a star import.
# flake8: noqa: F403, F405
# mypy: ignore-errors

from pathlib import Path

from spack_repo.builtin.build_systems.autotools import AutotoolsPackage

from spack.package import *


class Allot(AutotoolsPackage):
    """Elastic allocation for MPI and workflow programs: a PMIx host plugin that answers
    PMIx_Allocation_request, with a daemon and a command line."""

    # The clone that this recipe lies in.
    git = Path(__file__).resolve().parents[5].as_uri()

    license("BSD-3-Clause")

    version("main", branch="main")

    variant("python", default=True, description="Install the Python package")
    variant("man", default=False, description="Build the man pages")

    requires("platform=linux")
    conflicts("%gcc@:11", msg="allot needs the C++20 of GCC 12")

    depends_on("c", type="build")
    depends_on("cxx", type="build")

    with default_args(type="build"):
        depends_on("autoconf")
        depends_on("automake")
        depends_on("libtool")
        depends_on("pkgconfig")
        depends_on("help2man", when="+man")

    depends_on("boost+graph")
    depends_on("cli11@2.1:")
    depends_on("fmt@9")
    depends_on("hwloc@2.4:2")
    depends_on("nettle@3.4:3")
    depends_on("libzmq@4.3: +libsodium")
    depends_on("cppzmq", type="build")
    depends_on("libevent@2.1:")
    depends_on("cereal", type="build")
    depends_on("nlohmann-json@3.11:")
    depends_on("pmix@4.2:")
    depends_on("simdjson@3:+shared")
    depends_on("spdlog@1.10:")
    depends_on("sqlite@3.37:")
    depends_on("yaml-cpp@0.7:")
    depends_on("zlib-api")
    depends_on("check@0.15:", type="test")

    with when("+python"):
        extends("python@3.10:")
        depends_on("py-cffi", type="run")
        depends_on("py-cloudpickle", type="run")

    def configure_args(self) -> list[str]:
        python = self.spec["python"].command.path if self.spec.satisfies("+python") else ":"
        return ["--enable-pch", f"PYTHON={python}"]
