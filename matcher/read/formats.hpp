#pragma once

#include "matcher/read/read.hpp"
#include "matcher/text/document.hpp"
#include "matcher/text/limits.hpp"

#include <fmt/core.h>

// The readers that read_description chooses from. Each throws InputError, which names file and
// place.

namespace allot {

/// Nothing, if `text` is not JSON with a graph at its top or in R's `scheduling`.
std::optional<Description> read_jgf(std::string_view text, const std::string& origin);

/// With the gres.conf and the topology beside it. Nothing, if `text` is not in Slurm's syntax.
std::optional<Description> read_slurm_conf(std::string_view text, const std::string& origin);

Description read_r_version_1(const Value& root, const std::string& origin);

Description read_cluster_file(const Value& root, const std::string& origin);

/// Runs `step`, and puts `origin` in front of any InputError that it throws.
template <typename Step>
auto within(std::string_view origin, Step step) {
    try {
        return step();
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", origin, error.what()));
    }
}

} // namespace allot
