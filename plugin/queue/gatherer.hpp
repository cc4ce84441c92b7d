#pragma once

#include "matcher/jobspec/jobspec.hpp"
#include "matcher/search/filter.hpp"
#include "matcher/state/occupancy.hpp"

#include <optional>
#include <vector>

namespace allot::plugin {

/// Says what to keep for a waiter when nobody knows which allocations will end first: on each
/// location, as much as the waiter could use there. Whatever is left over cannot delay it, in
/// whichever order the others end.
class Gatherer {
public:
    /// The index must outlive it.
    Gatherer(Jobspec jobspec, const ClusterIndex& index);
    Gatherer(const Gatherer&) = delete;
    Gatherer& operator=(const Gatherer&) = delete;

    /// `load` is what others hold or are owed on the location. Until enough of a type is free
    /// there, the holds cover all of that type, including what is still in use.
    std::vector<Hold> holds_on(LocationId location, LoadView load) const;
    /// Whether it would keep any of the sorted holds, were they free.
    bool wants_any_of(std::span<const Hold> holds, const Occupancy& occupancy) const;
    /// If so, that rules out other requests for GPUs with no need to gather anywhere.
    bool keeps_every_gpu() const { return keeps_every_gpu_; }

private:
    /// One type that a group asks for.
    struct Want {
        TypeId type = 0;
        Amount least = 0;    ///< for one copy of the group
        bool any_one = true; ///< any parts of the type will do, and `least` is all that it takes
        bool is_shared = false;
    };
    /// Requests whose every copy lies on one location: a host, or a slot.
    struct Group {
        Amount copies = 1;
        std::optional<TypeId> host_type;
        std::optional<matching::Filter> filter; ///< of its host
        bool takes_whole = false;
        std::vector<Want> wants;
    };

    void add_groups(const std::vector<Request>& requests, Amount copies, bool in_slot);
    void add_wants(Group& group, const Request& request, Amount copies, bool any_one,
                   bool in_slot) const;
    bool is_location(const Request& request) const;
    bool has_location(const Request& request) const;
    TypeSet types_of(const Group& group) const;
    Amount copies_on(const Group& group, LocationId location) const;
    bool wants_every_gpu(const Group& group) const;

    const Jobspec jobspec_;
    const ClusterIndex& index_;
    const IdSet any_id_;
    const matching::Filter filter_;
    std::vector<Group> groups_;
    bool keeps_every_gpu_ = false;
};

} // namespace allot::plugin
