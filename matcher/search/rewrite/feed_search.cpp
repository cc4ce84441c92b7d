#include "matcher/search/rewrite/feed_search.hpp"

#include "matcher/search/exact/frontier.hpp"
#include "matcher/search/rewrite/uneven.hpp"
#include "matcher/search/validity.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace allot::matching {
namespace {

/// Each share that is being tried takes a stack frame.
constexpr std::size_t most_open_shares = 1024;

bool has_alternatives(const Request& request) {
    return request.is_alternative() || std::ranges::any_of(request.with, has_alternatives);
}

bool has_ranges(const Request& request) {
    return request.count.is_range() || std::ranges::any_of(request.with, has_ranges);
}

bool is_limited(const SizeLimit& most) {
    return most.nodes >= 0 || most.cores >= 0 || most.gpus >= 0;
}

} // namespace

FeedSearch::FeedSearch(const Jobspec& jobspec, const Occupancy& empty, FeedIndex& feeds, Work& work,
                       Decide decide)
    : jobspec_(jobspec), empty_(empty), feeds_(feeds), work_(work), decide_(std::move(decide)) {
    const std::vector<Request>& requests = jobspec.resources;
    for (std::uint32_t index = 0; index < requests.size(); ++index)
        if (FedSlot fed(empty.cluster_index(), feeds.types(), requests[index]); fed.types() != 0)
            slots_.push_back(
                {fed, index, feeds.hosts_by_pools(fed.types()), requests[index].count.min});
    if (slots_.empty())
        return;
    const Request& first = slots_.front().fed.request();
    if (std::ranges::any_of(requests, has_alternatives) || has_uneven(requests))
        reject(first, "draws on a pool that feeds nodes, so the job can have no xor_slot, and "
                      "nothing uneven");
    for (const Request& request : requests)
        if (request.count.is_range() &&
            (&request != &first || &*std::ranges::find_if(requests, has_ranges) != &first))
            reject(request, "beside a pool that feeds nodes, a top-level range must be the job's "
                            "first range, and the first slot that draws on such a pool");
}

Outcome FeedSearch::decide(const Occupancy& now, const SearchOptions& options) {
    options_ = options;
    if (!place(now))
        return options.on_refusal == OnRefusal::nothing ? Outcome{Verdict::busy} : refusal(now);
    if (options.grows_ranges && slots_.front().fed.request().count.is_range())
        grow(slots_.front(), now);
    return {Verdict::granted, std::move(placement_)};
}

bool FeedSearch::place(const Occupancy& occupancy) {
    occupancy_ = &occupancy;
    Jobspec unfed = jobspec_;
    unfed.near.clear();
    for (Slot& slot : slots_) {
        unfed.resources[slot.index].count = Count::exactly(slot.wanted);
        slot.room.clear();
    }
    SearchOptions probing = options_;
    probing.on_refusal = OnRefusal::nothing;
    probing.grows_ranges = false;
    const Outcome outcome = decide_(unfed, occupancy, probing);
    if (outcome.verdict != Verdict::granted)
        return false;

    const auto on_host = std::ranges::find_if(outcome.placement.matches, [&](const Match& match) {
        return occupancy.cluster().is_host(match.location);
    });
    shares_.clear();
    drawn_.clear();
    if (fill_in_turn(on_host == outcome.placement.matches.end() ? 0 : on_host->location))
        return true;
    shares_.clear();
    drawn_.clear();
    for (std::size_t slot = 0; slot < slots_.size(); ++slot)
        if (!could_hold(slot, 0, slots_[slot].wanted))
            return false;
    return share_out(0, 0, slots_.front().wanted);
}

/// The last count that fits is the largest, so its placement is the one that stays.
void FeedSearch::grow(Slot& slot, const Occupancy& occupancy) {
    const Count& count = slot.fed.request().count;
    const FedSlot::Draw draw = slot.fed.draws().front();
    const Amount most = std::max(count.min, occupancy.free_in(0, draw.type) / draw.amount);
    largest_that(count.min, count.largest_up_to(most), [&](Amount tried) {
        slot.wanted = count.largest_up_to(tried);
        return slot.wanted == count.min || place(occupancy);
    });
}

/// Gives each place all that it can take, beginning where the policy would put the job. That is
/// enough for a job of one slot, unless something else keeps its copies together or apart.
bool FeedSearch::fill_in_turn(LocationId first_host) {
    for (std::size_t id = 0; id < slots_.size(); ++id) {
        const Slot& slot = slots_[id];
        const std::size_t first =
            std::ranges::lower_bound(slot.places, feeds_.pools_of(first_host, slot.fed.types()), {},
                                     &FedHosts::pools) -
            slot.places.begin();
        Amount left = slot.wanted;
        for (std::size_t nth = 0; nth < slot.places.size() && left > 0; ++nth) {
            const std::size_t place = (first + nth) % slot.places.size();
            const Share all{id, place, left};
            if (nth == 0 && slots_.size() == 1 && fed_in(id, place) >= left &&
                fits({&all, 1}, true))
                return true;
            const Amount fed = std::min(left, fed_in(id, place));
            if (const Amount copies = fed == 0 ? 0 : std::min(fed, room_in(id, place));
                copies > 0) {
                add({id, place, copies});
                left -= copies;
            }
        }
        if (left > 0)
            return false;
    }
    return fits(shares_, true);
}

/// Tries every way to divide the `left` copies of a slot among its places, `from` one on, and then
/// the later slots.
bool FeedSearch::share_out(std::size_t slot, std::size_t from, Amount left) {
    if (left == 0)
        return slot + 1 == slots_.size() ? fits(shares_, true)
                                         : share_out(slot + 1, 0, slots_[slot + 1].wanted);
    if (shares_.size() == most_open_shares)
        throw OutOfWork{};
    for (std::size_t place = from; could_hold(slot, place, left); ++place)
        for (Amount copies = std::min({left, fed_in(slot, place), room_in(slot, place)});
             copies > 0; --copies) {
            add({slot, place, copies});
            if (fits(shares_, false) && share_out(slot, place + 1, left - copies))
                return true;
            remove_last();
        }
    return false;
}

/// Counts, for each type, what its pools could give to the places from `from` on.
bool FeedSearch::could_hold(std::size_t slot, std::size_t from, Amount left) {
    const std::span<const FedSlot::Draw> draws = slots_[slot].fed.draws();
    const std::span<const FedHosts> places = slots_[slot].places;
    for (std::size_t nth = 0; nth < draws.size(); ++nth) {
        std::map<PartId, Amount> copies;
        Amount total = 0;
        for (std::size_t place = from; place < places.size() && total < left; ++place) {
            work_.spend();
            const PartId pool = places[place].pools[nth];
            const Amount fed =
                std::min(fed_in(slot, place), left_in(pool) / draws[nth].amount - copies[pool]);
            const Amount more = fed == 0 ? 0 : std::min(fed, room_in(slot, place));
            copies[pool] += more;
            total += more;
        }
        if (total < left)
            return false;
    }
    return true;
}

Amount FeedSearch::room_in(std::size_t slot, std::size_t place) {
    Slot& entry = slots_[slot];
    entry.room.resize(entry.places.size(), -1);
    Amount& room = entry.room[place];
    if (room < 0) {
        const auto fit = [&](Amount copies) {
            const Share share{slot, place, copies};
            return fits({&share, 1}, false);
        };
        room = fit(1) ? largest_that(1, entry.wanted, fit) : 0;
    }
    return room;
}

/// How many more copies the place's pools can feed.
Amount FeedSearch::fed_in(std::size_t slot, std::size_t place) const {
    Amount copies = plenty;
    const std::span<const FedSlot::Draw> draws = slots_[slot].fed.draws();
    for (std::size_t nth = 0; nth < draws.size(); ++nth)
        copies =
            std::min(copies, left_in(slots_[slot].places[place].pools[nth]) / draws[nth].amount);
    return copies;
}

Amount FeedSearch::left_in(PartId pool) const {
    const auto drawn = drawn_.find(pool);
    return occupancy_->left_in_pool({0, pool}) - (drawn == drawn_.end() ? 0 : drawn->second);
}

void FeedSearch::add(Share share) {
    count_draws(shares_.emplace_back(share), 1);
}

void FeedSearch::remove_last() {
    count_draws(shares_.back(), -1);
    shares_.pop_back();
}

void FeedSearch::count_draws(Share share, Amount sign) {
    const Slot& slot = slots_[share.slot];
    for (std::size_t nth = 0; nth < slot.fed.draws().size(); ++nth)
        drawn_[slot.places[share.place].pools[nth]] +=
            sign * share.copies * slot.fed.draws()[nth].amount;
}

/// With `is_whole_job`, the job's other requests are there too, and the placement is kept.
bool FeedSearch::fits(std::span<const Share> shares, bool is_whole_job) {
    Jobspec job = jobspec_;
    std::vector<Request> written = std::exchange(job.resources, {});
    std::vector<std::uint32_t> origins;
    for (std::uint32_t index = 0; index < written.size(); ++index) {
        if (is_whole_job && std::ranges::count(slots_, index, &Slot::index) == 0)
            job.resources.push_back(std::move(written[index]));
        for (const Share& share : shares) {
            const Slot& slot = slots_[share.slot];
            if (slot.index != index)
                continue;
            std::optional<Request> request = slot.fed.on(slot.places[share.place], share.copies);
            if (!request)
                return false;
            job.resources.push_back(std::move(*request));
        }
        origins.resize(job.resources.size(), index);
    }
    SearchOptions options = options_;
    options.on_refusal = OnRefusal::nothing;
    options.grows_ranges &= is_whole_job;
    if (!is_whole_job)
        job.near.clear();
    Outcome outcome = decide_(job, *occupancy_, options);
    if (outcome.verdict == Verdict::granted && is_whole_job) {
        placement_ = std::move(outcome.placement);
        for (Match& match : placement_.matches)
            if (match.parent == top_level)
                match.request = origins[match.request];
    }
    return outcome.verdict == Verdict::granted;
}

Outcome FeedSearch::refusal(const Occupancy& now) {
    const bool is_busy = !now.classes().of(0).is_idle() &&
                         (options_.on_refusal == OnRefusal::explain || place(empty_));
    const Occupancy& occupancy = is_busy ? now : empty_;
    options_.grows_ranges = false;
    Outcome outcome = decide_(jobspec_, occupancy, options_);
    outcome.verdict = is_busy ? Verdict::busy : Verdict::impossible;
    outcome.placement = {};
    const bool fits_if_larger = is_limited(std::exchange(options_.most, {})) && place(occupancy);
    if (!outcome.reason.empty() && outcome.exceeds_most == fits_if_larger)
        return outcome;

    std::vector<std::string_view> types;
    for (const FedSlot::Draw& draw : slots_.front().fed.draws())
        types.push_back(now.cluster().types()[draw.type].name);
    outcome.exceeds_most = fits_if_larger;
    outcome.reason = fmt::format("the nodes that could hold it {} too little {}{}{}",
                                 is_busy ? "have" : "are fed", joined(types, " or "),
                                 is_busy ? " left in the pools that feed them" : "",
                                 fits_if_larger ? ", unless it used more than it may have" : "");
    return outcome;
}

} // namespace allot::matching
