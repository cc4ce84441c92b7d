#pragma once

#include "matcher/search/matcher.hpp"
#include "plugin/calendar/booking.hpp"
#include "plugin/calendar/totals.hpp"

#include <optional>
#include <set>
#include <span>
#include <vector>

namespace allot::plugin {

using Hosts = std::vector<LocationId>;

/// What to ask a parent for: any `count` of the candidates.
struct NodeNeed {
    std::size_t count = 0;
    Hosts candidates;
};

std::size_t total_of(std::span<const NodeNeed> needs);

/// Tries jobspecs on a cluster that includes nodes which have not joined. Those spare nodes are
/// drained until the trial assumes that the parent will supply them.
class Trial {
public:
    /// `matcher` must be of the occupancy's cluster, and outlive the trial.
    Trial(Matcher& matcher, Occupancy occupancy, Hosts spare);

    const Occupancy& occupancy() const { return occupancy_; }

    /// Assumes that a need is met, and returns the spare nodes that stand in for the parent's.
    Hosts assume(const NodeNeed& need);
    /// Leaves only `share` of a node's cores, GPUs and memory. With 0 cores, all of both are left.
    void keep_share(LocationId host, const Totals& share);
    void set_departure(LocationId host, Departure departure);
    /// From now on, jobspecs are tried only on the nodes that stay until then.
    void set_end(Time until);

    /// Takes resources for the jobspec if it fits, and returns them.
    std::optional<std::vector<Hold>> place(const Jobspec& jobspec);
    bool fits(const Jobspec& jobspec) { return match(jobspec).verdict == Verdict::granted; }

    /// The fewest spare nodes, and at most `limit`, with which the jobspec would fit. A shape that
    /// takes several kinds of node has a need for each. Changes nothing.
    std::optional<std::vector<NodeNeed>> fewest(const Jobspec& jobspec, std::size_t limit);

private:
    /// Spare nodes that a jobspec cannot tell apart, and how many of them are being tried.
    struct Group {
        Hosts all;
        Hosts unassumed; ///< the parent may give any of `all` for an earlier need, but only so many
        std::size_t tried = 0;
    };

    std::vector<Group> groups_for(const Jobspec& jobspec) const;
    std::optional<NodeNeed> fewest_alike(const Jobspec& jobspec, std::span<Group> groups,
                                         std::size_t limit);
    std::optional<std::vector<NodeNeed>> fewest_mixed(const Jobspec& jobspec,
                                                      std::span<Group> groups, std::size_t limit);
    std::optional<NodeNeed> any_of(const Jobspec& jobspec, std::span<Group> groups,
                                   std::size_t count);
    void reduce(const Jobspec& jobspec, Group& group);
    void set_tried(Group& group, std::size_t count);
    Outcome match(const Jobspec& jobspec);

    Matcher& matcher_;
    Occupancy occupancy_;
    Hosts spare_;
    std::set<LocationId> assumed_;
    std::vector<std::pair<LocationId, Departure>> departures_;
};

} // namespace allot::plugin
