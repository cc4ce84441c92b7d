#pragma once

#include "matcher/jobspec/jobspec.hpp"
#include "matcher/state/placement.hpp"

#include <string>
#include <vector>

namespace allot::matching {

bool has_uneven(const std::vector<Request>& requests);

/// A jobspec with `uneven` requests, put in terms that the search knows. Each node gets one of what
/// is to be spread, and the rest are asked for anywhere. The job may use no more hosts than it has
/// nodes, so the rest can only land on those.
///
///     node[2] → slot[24]      becomes      node[2] → slot[1], slot[46], on at most 2 hosts
class UnevenSpread {
public:
    /// Throws InputError unless the jobspec has a shape that can be spread unevenly.
    UnevenSpread(const Cluster& cluster, const Jobspec& even);

    const Jobspec& jobspec() const { return jobspec_; }
    Amount nodes() const { return nodes_; }
    /// "slot[48] over 2 nodes"
    std::string text() const;

    /// Turns a placement of jobspec() into one of the original, by moving the rest into the nodes.
    void gather(Placement& placement) const;

private:
    Jobspec jobspec_;
    std::size_t rest_index_; ///< among the top-level requests
    std::string type_;
    Amount nodes_ = 0;
    Amount total_ = 0;
};

} // namespace allot::matching
