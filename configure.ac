AC_PREREQ([2.69])
AC_INIT([allot], [0.3.0])
AC_CONFIG_SRCDIR([matcher/graph/cluster.hpp])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([foreign no-define subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT([disable-static dlopen])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR
AC_LANG([C++])

dnl Every check runs, so that one message names all that is missing.
missing=
AC_DEFUN([ALLOT_NEED_MODULE], [PKG_CHECK_MODULES([$1], [$2], [], [missing="$missing $3"])])
AC_DEFUN([ALLOT_NEED_HEADER], [AC_CHECK_HEADER([$1], [], [missing="$missing $2"], [ ])])
ALLOT_NEED_MODULE([PMIX], [pmix >= 4.2], [libpmix-dev])
ALLOT_NEED_MODULE([HWLOC], [hwloc >= 2.4], [libhwloc-dev])
ALLOT_NEED_MODULE([JSON], [nlohmann_json >= 3.11], [nlohmann-json3-dev])
ALLOT_NEED_MODULE([SIMDJSON], [simdjson >= 3.0], [libsimdjson-dev])
ALLOT_NEED_MODULE([YAML], [yaml-cpp >= 0.7], [libyaml-cpp-dev])
ALLOT_NEED_MODULE([SQLITE], [sqlite3 >= 3.37], [libsqlite3-dev])
ALLOT_NEED_MODULE([SPDLOG], [spdlog >= 1.10], [libspdlog-dev])
ALLOT_NEED_MODULE([FMT], [fmt >= 9], [libfmt-dev])
ALLOT_NEED_MODULE([NETTLE], [nettle >= 3.4], [nettle-dev])
ALLOT_NEED_MODULE([ZLIB], [zlib], [zlib1g-dev])
ALLOT_NEED_MODULE([ZMQ], [libzmq >= 4.3], [libzmq3-dev])
ALLOT_NEED_MODULE([EVENT], [libevent_core >= 2.1], [libevent-dev])
ALLOT_NEED_HEADER([zmq.hpp], [cppzmq-dev])
ALLOT_NEED_HEADER([cereal/version.hpp], [libcereal-dev])
ALLOT_NEED_HEADER([boost/graph/graph_traits.hpp], [libboost-graph-dev])
ALLOT_NEED_HEADER([CLI/Version.hpp], [libcli11-dev])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([missing packages, by their Debian names:$missing])])
PKG_CHECK_EXISTS([hwloc >= 3], [AC_MSG_ERROR([hwloc 3.x is not supported; use 2.4 or a later 2.x])])

dnl Without one of these, only the part that needs it is left out.
PKG_CHECK_MODULES([CHECK], [check >= 0.15], [],
                  [AC_MSG_WARN([without Check (Debian's check), the tests cannot be built])])
AC_CHECK_PROGS([HELP2MAN], [help2man])
AS_IF([test -z "$HELP2MAN"], [AC_MSG_WARN([without help2man, there will be no man pages])])
AM_CONDITIONAL([HAVE_HELP2MAN], [test -n "$HELP2MAN"])
AS_IF([test "$PYTHON" != :], [AM_PATH_PYTHON([3.10], [], [PYTHON=:])])
AS_IF([test "$PYTHON" = :], [AC_MSG_WARN([without Python 3.10, there will be no Python package])])
dnl Automake's folder for packages is one that Debian's Python does not search. If Python searches
dnl one under the prefix, that is better.
AS_IF([test "$PYTHON" != :], [
    AS_IF([test "$prefix" = NONE], [python_prefix=$ac_default_prefix], [python_prefix=$prefix])
    searched=$($PYTHON -c 'import site; print(*site.getsitepackages(), sep="\n")' |
               sed -n "s|^$python_prefix/lib|lib|p" | sed q)
    AS_IF([test -n "$searched"], [pythondir='${prefix}'/$searched])])
AM_CONDITIONAL([HAVE_PYTHON], [test "$PYTHON" != :])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
WARNINGS="-Wall -Wextra -Wshadow -Wno-missing-field-initializers"
AS_IF([test "x$enable_werror" = xyes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])
dnl GCC takes each file of a folder's unit for a header, in which no class may hold a private type.
AC_CHECK_DECL([__clang__], [], [AC_SUBST([CXX_WARNINGS], [-Wno-subobject-linkage])])

AC_ARG_ENABLE([pch], [AS_HELP_STRING([--enable-pch], [build faster, with a precompiled header])])
AM_CONDITIONAL([PCH], [test "x$enable_pch" = xyes])

AC_ARG_VAR([TOOLS_CXXFLAGS], [C++ flags that follow CXXFLAGS for all but the plugin and the matcher])

dnl Warnings in other projects' headers are not ours to mend.
PMIX_CFLAGS=`echo " $PMIX_CFLAGS" | sed 's/ -I/ -isystem /g'`

AC_ARG_VAR([MPICC], [MPI C compiler, for the MPI examples and their tests])
AC_CHECK_PROGS([MPICC], [mpicc])
AM_CONDITIONAL([HAVE_MPI], [test -n "$MPICC"])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
