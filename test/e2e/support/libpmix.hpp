#pragma once

#include "test/e2e/support/process.hpp"

// Runs a test once for each release of libpmix: the one that allot was built with, the 5 of the
// Open MPI in $ALLOT_OMPI5, and the 6 in $ALLOT_PMIX6.

namespace allot::test {

/// The environment that makes a program load the libpmix under the prefix in this variable.
Words libpmix_in(const char* variable);
/// The variable, if it is not set, and otherwise what else the test lacks.
std::string lacks_variable(const char* variable, const std::string& lacking);

} // namespace allot::test

/// The body gets `libpmix`, an environment to pass to a Daemon.
#define TEST_ON_EACH_LIBPMIX_UNLESS(name, lacking)                                                 \
    static void name(const allot::test::Words& libpmix);                                           \
    TEST_UNLESS(name##_on_own_libpmix, lacking) {                                                  \
        name({});                                                                                  \
    }                                                                                              \
    TEST_UNLESS(name##_on_libpmix_5, allot::test::lacks_variable("ALLOT_OMPI5", lacking)) {        \
        name(allot::test::libpmix_in("ALLOT_OMPI5"));                                              \
    }                                                                                              \
    TEST_UNLESS(name##_on_libpmix_6, allot::test::lacks_variable("ALLOT_PMIX6", lacking)) {        \
        name(allot::test::libpmix_in("ALLOT_PMIX6"));                                              \
    }                                                                                              \
    static void name(const allot::test::Words& libpmix)
#define TEST_ON_EACH_LIBPMIX(name) TEST_ON_EACH_LIBPMIX_UNLESS(name, "")
