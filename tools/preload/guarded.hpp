#pragma once

#include <pmix_common.h>

#include <cstdio>
#include <exception>

namespace allot::preload {

/// Runs `step`, and reports an exception instead of letting it reach the program that has loaded
/// us.
template <class Step>
pmix_status_t guarded(const char* failure, Step step) noexcept {
    try {
        return step();
    } catch (const std::exception& error) {
        std::fprintf(stderr, "allot: %s: %s\n", failure, error.what());
        return PMIX_ERROR;
    }
}

} // namespace allot::preload
