#pragma once

#include "matcher/search/like_locations.hpp"

#include <array>
#include <vector>

namespace allot::matching {

/// The locations inside a group that are worth trying for a step, in the policy's order. They are
/// found as they are asked for, and a class that cannot serve is passed over whole.
class Candidates {
public:
    /// If any of `regions` lie inside the group, it offers only what is in or around those.
    void start(Search& search, StepId step, LocationId group, std::span<const LocationId> regions);

    /// no_location if there are not that many.
    LocationId at(std::size_t nth) {
        while (nth >= found_.size())
            if (!find_next())
                return no_location;
        return found_[nth];
    }

private:
    /// The next location of a class; or a single location, which has no `rest`.
    struct Head {
        std::uint64_t rank;
        LocationId location;
        const LocationClass* rest;
        bool is_first = false;

        bool operator>(const Head& other) const {
            return rank != other.rank ? rank > other.rank : location > other.location;
        }
    };

    void open_range(LocationId first, LocationId end, bool by_class);
    void open_region(LocationId region);
    void add_shared_gpus();
    bool find_next();
    void open_classes();
    void follow_last();
    void add_location(LocationId location);
    bool fills_a_gpu(const LocationClass& locations) const;
    void push(Head head);
    std::uint64_t rank(std::uint64_t of_class) const {
        return search_->policy == Policy::low ? 0 : of_class;
    }

    Search* search_ = nullptr;
    StepId step_ = 0;
    LocationId group_ = 0;
    std::span<const LocationId> regions_; ///< those not yet opened
    LocationId first_ = 0;
    LocationId end_ = 0;
    std::span<const LocationId> atypical_;
    std::array<ClassWalk, 2> unopened_; ///< of hosts, and of groups
    std::vector<Head> heap_;
    Head last_{};
    std::vector<LocationId> found_;
};

} // namespace allot::matching
