#pragma once

#include "matcher/jobspec/jobspec.hpp"
#include "matcher/search/outcome.hpp"
#include "matcher/state/occupancy.hpp"

#include <memory>

namespace allot {

/// Finds placements on one cluster. It keeps scratch space between calls, and no answers, so one
/// thread at a time may use it. A match changes nothing: to grant it, take its holds.
class Matcher {
public:
    explicit Matcher(std::shared_ptr<const Cluster> cluster);
    Matcher(Matcher&& other) noexcept;
    Matcher& operator=(Matcher&& other) noexcept;
    ~Matcher();

    /// `now` must be of the same cluster.
    Outcome match(const Jobspec& jobspec, const Occupancy& now, const SearchOptions& options = {});

    /// Matches on the empty machine, so the verdict is never `busy`.
    Outcome match_empty(const Jobspec& jobspec, const SearchOptions& options = {});

private:
    struct Scratch;
    std::unique_ptr<Scratch> scratch_;
};

} // namespace allot
