#pragma once

#include "plugin/growth/ask.hpp"
#include "plugin/growth/offer.hpp"
#include "plugin/holding/size.hpp"
#include "plugin/queue/pending_request.hpp"

#include <map>

namespace allot::plugin {

/// A waiter, as a review sees it.
struct Want {
    const PendingRequest* pending = nullptr;
    Time until = never; ///< if it started now, with its grace period
    bool needs_whole_nodes = false;

    /// How many more nodes it could use than the least that it asks for.
    std::size_t optional_nodes() const;
    const Jobspec& jobspec() const { return *pending->jobspec(); }
};

/// Whether the jobspec only counts cores, GPUs and memory, so that any part of a node that has
/// enough of them will do.
bool only_counts(const Jobspec& jobspec);

/// Nodes that are about to be asked for, and what a review has placed on their stand-ins.
class Draft {
public:
    Draft(NodeNeed need, const Hosts& stand_ins);

    /// `memory_per_core` is for a waiter that names no memory.
    void add(const Want& want, std::span<const Hold> holds, const Occupancy& occupancy,
             Amount memory_per_core);

    /// Asks for these too, as far as they can be had together with the rest.
    void add_optional(const Hosts& stand_ins) { optional_ = stand_ins.size(); }

    const std::vector<Ticket>& tickets() const { return tickets_; }
    /// The latest end of its waiters.
    Time until() const { return until_; }
    /// For the least of each node that will do, and as long as can be.
    Ask ask(const OfferedCluster& offered, bool may_be_part) const;

private:
    Totals largest_share() const;

    NodeNeed need_;
    std::map<LocationId, Totals> used_;
    std::vector<Ticket> tickets_;
    /// Of its only waiter, if that has like slots and does not mind which node has how many.
    std::optional<Totals> slot_;
    std::size_t optional_ = 0;
    Time until_ = -never;
    bool needs_whole_nodes_ = false;
};

/// An ask, and the waiters that it is for.
struct NewAsk {
    Ask ask;
    std::vector<Ticket> tickets;
    Number elastic = 0; ///< the allocation that it is for, if it is for no waiter
};

/// Merges, splits and pads asks to suit the limits. What does not fit into `room` nodes and
/// `most_asks` asks is left out.
std::vector<NewAsk> suited_to(const ParentLimits& limits, std::vector<NewAsk> asks,
                              std::size_t room, std::size_t most_asks);

} // namespace allot::plugin
