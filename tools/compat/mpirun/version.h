/* This folder stands in for functions of Open MPI's runtimes and of libpmix. It does so only in the
 * releases whose source it was written from, and in any other it passes each call on. */
#ifndef ALLOT_COMPAT_VERSION_H
#define ALLOT_COMPAT_VERSION_H

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

#define NEXT(function) ((__typeof__(function)*)dlsym(RTLD_NEXT, #function))

static inline bool is_release(const char* symbol, const char* series) {
    const char* version = dlsym(RTLD_DEFAULT, symbol);
    return version && strncmp(version, series, strlen(series)) == 0;
}

static inline bool is_known_orte(void) {
    return is_release("orte_version_string", "4.1.");
}

/* It is the runtime of Open MPI 5.0. */
static inline bool is_known_prrte(void) {
    return is_release("prte_version_string", "3.0.");
}

#endif
