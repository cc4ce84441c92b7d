#pragma once

#include "matcher/search/outcome.hpp"
#include "matcher/search/rewrite/fed_slot.hpp"
#include "matcher/search/work.hpp"
#include "matcher/state/occupancy.hpp"

#include <functional>

namespace allot::matching {

/// Decides a job that has FedSlots. Feeds cut across the tree, so this searches for how many copies
/// go to each FedHosts, and leaves each such job to the search that knows only the tree.
class FeedSearch {
public:
    /// Decides a job with no regard to feeds.
    using Decide = std::function<Outcome(const Jobspec&, const Occupancy&, const SearchOptions&)>;

    /// Throws InputError.
    FeedSearch(const Jobspec& jobspec, const Occupancy& empty, FeedIndex& feeds, Work& work,
               Decide decide);

    /// If not, there is nothing for it to do.
    bool has_fed_slots() const { return !slots_.empty(); }
    Outcome decide(const Occupancy& now, const SearchOptions& options);

private:
    struct Slot {
        FedSlot fed;
        std::uint32_t index; ///< in the jobspec
        std::span<const FedHosts> places;
        Amount wanted;
        /// By place: how many copies fit with nothing else there, or -1 until that is needed.
        std::vector<Amount> room;
    };
    /// So many copies of a slot in one of its places.
    struct Share {
        std::size_t slot, place;
        Amount copies;
    };

    bool place(const Occupancy& occupancy);
    void grow(Slot& slot, const Occupancy& occupancy);
    bool fill_in_turn(LocationId first_host);
    bool share_out(std::size_t slot, std::size_t from, Amount left);
    bool could_hold(std::size_t slot, std::size_t from, Amount left);
    Amount room_in(std::size_t slot, std::size_t place);
    Amount fed_in(std::size_t slot, std::size_t place) const;
    Amount left_in(PartId pool) const;
    void add(Share share);
    void remove_last();
    void count_draws(Share share, Amount sign);
    bool fits(std::span<const Share> shares, bool is_whole_job);
    Outcome refusal(const Occupancy& now);

    const Jobspec& jobspec_;
    const Occupancy& empty_;
    FeedIndex& feeds_;
    Work& work_;
    Decide decide_;
    std::vector<Slot> slots_;

    const Occupancy* occupancy_ = nullptr;
    SearchOptions options_;
    std::vector<Share> shares_;
    std::map<PartId, Amount> drawn_; ///< by those
    Placement placement_;            ///< the last that was found for the whole job
};

} // namespace allot::matching
