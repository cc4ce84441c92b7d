#pragma once

#include "plugin/growth/borrowed.hpp"
#include "plugin/growth/draft.hpp"
#include "plugin/queue/rules.hpp"

namespace allot::plugin {

/// An ask that the parent has not answered.
struct OpenAsk {
    Ask ask;
    ParentLimits limits; ///< as they were known when it was made
    Time since = 0;
    Time unwanted_since = never;
    std::string progress;
};

using OpenAsks = std::map<AskId, OpenAsk>;

/// Places the waiters, in their order, on the cluster as it will be once the parent has granted
/// what was asked. That shows what more to ask for, what is no longer wanted, and what must go to
/// make room for the right nodes. It changes nothing outside itself.
class Review {
public:
    struct Situation {
        const Ledger& ledger;
        const Rules& rules;
        OfferedCluster& offered;
        const BorrowedNodes& borrowed;
        const OpenAsks& open;
        const ParentLimits& limits;
        Time now;
        double least_seconds; ///< for which nodes are asked
    };
    /// What the review has found for one waiter.
    struct Finding {
        bool fits = false;
        std::set<AskId> asks; ///< the open ones whose nodes it would have
    };

    explicit Review(const Situation& situation);

    /// Places the waiter on what is there, or is on its way.
    Finding place(const Want& want);
    /// For a waiter that `place` could not: plans nodes for it, or else room for them. Returns
    /// whether it has to wait for others to make way. If it had to before, room is kept for it.
    bool provide_for(const Want& want, bool has_waited_for_room);

    // The rest is for after the last waiter.

    /// Plans more nodes for an elastic allocation, with the room that the waiters leave. Returns
    /// whether it has.
    bool enlarge(const Want& extension);
    /// Has a node or an ask make way, if one that is twice as large could take its place.
    void replace_outgrown();
    std::vector<NewAsk> new_asks() const;
    /// Whether the waiters would use more than half of its nodes.
    bool is_wanted(AskId id) const;
    /// The open asks that must be withdrawn at once, and the nodes that must take no new work.
    const std::set<AskId>& in_the_way() const { return in_the_way_; }
    const BorrowedNodes::HostSet& closed() const { return closed_; }
    /// The locations that the waiters will use.
    BorrowedNodes::HostSet used() const;

private:
    /// Waiters of one shape and length that found no place.
    struct Miss {
        Want first;
        bool one_node_helps = false;
    };

    Miss* miss_like(const Want& want);
    void note_miss(const Want& want);
    bool draft_for(const Want& want);
    bool make_way(const Want& want, Trial trial, bool only_idle);
    void close_until(std::size_t wanted_room, const BorrowedNodes::HostSet& kept, bool only_idle);
    void withdraw_unused();
    bool is_outgrown(const Ask& ask, std::size_t nodes, Amount unplaced_cores) const;
    void set_departures(Trial& trial) const;
    std::size_t room() const;
    std::size_t asks_left() const;
    bool clashes(const Ask& part) const;
    double seconds_for(const Draft& draft) const;
    Amount memory_per_core() const;

    const Situation at_;
    Trial trial_;
    const Amount memory_per_core_ = memory_per_core();
    std::map<LocationId, AskId> stand_ins_;
    std::vector<Draft> drafts_;
    std::map<LocationId, std::size_t> drafted_;
    std::vector<Miss> misses_;
    BorrowedNodes::HostSet used_;
    BorrowedNodes::HostSet only_offered_; ///< those of them that no waiter needs
    BorrowedNodes::HostSet closed_;
    std::set<AskId> in_the_way_;
    bool keeps_room_ = false;
    /// Of the waiters that one more node would help.
    Amount unplaced_cores_ = 0;
    double unplaced_core_seconds_ = 0;
};

} // namespace allot::plugin
