"""A library that allot needs, and that Spack's own repository lacks."""

# Spack's recipes take their directives from a star import.
# flake8: noqa: F403, F405
# mypy: ignore-errors

from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import *


class Sqlitecpp(CMakePackage):
    """A C++ wrapper of SQLite."""

    homepage = "https://github.com/SRombauts/SQLiteCpp"
    git = "https://github.com/SRombauts/SQLiteCpp.git"

    license("MIT")

    version("3.2.1", tag="3.2.1", commit="bd5bf7996adaafad736ec5b4a185e9822edbe95c")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("sqlite+column_metadata")

    def cmake_args(self) -> list[str]:
        return [
            self.define("BUILD_SHARED_LIBS", True),
            self.define("SQLITECPP_INTERNAL_SQLITE", False),
            self.define("SQLITECPP_RUN_CPPCHECK", False),
            self.define("SQLITECPP_RUN_CPPLINT", False),
        ]
