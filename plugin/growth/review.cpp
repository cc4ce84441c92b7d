#include "plugin/growth/review.hpp"

#include <algorithm>

namespace allot::plugin {
namespace {

/// A review looks no further than this many different shapes that it cannot place.
constexpr std::size_t max_misses = 16;
/// For workers to start, and for waiters that come while the parent makes us wait.
constexpr double spare_seconds = 60;

bool have_one_in_common(std::vector<std::string> some, const std::vector<std::string>& others) {
    std::ranges::sort(some);
    return std::ranges::any_of(others,
                               [&](auto& name) { return std::ranges::binary_search(some, name); });
}

} // namespace

Review::Review(const Situation& situation)
    : at_(situation), trial_(at_.offered.trial(at_.ledger.occupancy())) {
    set_departures(trial_);
    for (const auto& [id, open] : at_.open) {
        const Ask& ask = open.ask;
        for (const LocationId host :
             trial_.assume({ask.count, at_.offered.hosts_named(ask.candidates)})) {
            stand_ins_.emplace(host, id);
            if (ask.is_part())
                trial_.keep_share(host, ask.share);
            if (ask.seconds > 0)
                trial_.set_departure(host, {at_.now + ask.seconds});
        }
    }
}

void Review::set_departures(Trial& trial) const {
    for (const LocationId host : at_.borrowed.hosts())
        if (const std::optional<Departure> departure = at_.borrowed.departure_of(host, at_.now))
            trial.set_departure(host, *departure);
}

/// Work that names no memory has had that much on the cluster's own nodes.
Amount Review::memory_per_core() const {
    const Cluster& cluster = at_.ledger.cluster();
    std::vector<Hold> borrowed;
    for (const LocationId host : at_.borrowed.hosts())
        borrowed.push_back(hold_on_all_of(cluster, host));
    const Totals own = at_.ledger.calendar().capacity() -
                       totals_of(at_.ledger.occupancy().cluster_index(), borrowed);
    return own.cores > 0 ? own.memory / own.cores : 0;
}

Review::Finding Review::place(const Want& want) {
    if (misses_.size() == max_misses || miss_like(want) != nullptr)
        return {};
    trial_.set_end(want.until);
    std::optional<std::vector<Hold>> holds = trial_.place(want.jobspec());
    if (!holds)
        return {};
    sort_holds(*holds);
    Finding finding{true};
    std::set<std::size_t> drafts;
    for (const Hold& hold : *holds) {
        used_.insert(hold.location);
        if (const auto stand_in = stand_ins_.find(hold.location); stand_in != stand_ins_.end())
            finding.asks.insert(stand_in->second);
        if (const auto drafted = drafted_.find(hold.location); drafted != drafted_.end())
            drafts.insert(drafted->second);
    }
    for (const std::size_t draft : drafts)
        drafts_[draft].add(want, *holds, trial_.occupancy(), memory_per_core_);
    return finding;
}

bool Review::provide_for(const Want& want, bool has_waited_for_room) {
    if (misses_.size() == max_misses || miss_like(want) != nullptr) {
        note_miss(want);
        return false;
    }
    const bool may_borrow = want.until == never || want.until - at_.now <= at_.limits.max_seconds;
    if (may_borrow && draft_for(want))
        return false;
    misses_.push_back({want, may_borrow && trial_.fewest(want.jobspec(), 1).has_value()});
    note_miss(want);
    if (!may_borrow || keeps_room_)
        return false;

    bool makes_way = make_way(want, trial_, true);
    if (!makes_way) {
        // Busy nodes make way only for a waiter that they could never serve.
        Trial empty = at_.offered.empty_trial(at_.rules.lasting_holds(*want.pending));
        set_departures(empty);
        empty.set_end(want.until);
        if (empty.fits(want.jobspec()))
            return false;
        makes_way = make_way(want, std::move(empty), false);
    }
    keeps_room_ = makes_way || has_waited_for_room;
    return makes_way;
}

Review::Miss* Review::miss_like(const Want& want) {
    const auto found = std::ranges::find_if(misses_, [&](const Miss& miss) {
        return miss.first.until <= want.until && miss.first.jobspec() == want.jobspec();
    });
    return found == misses_.end() ? nullptr : &*found;
}

void Review::note_miss(const Want& want) {
    if (const Miss* miss = miss_like(want); miss != nullptr && miss->one_node_helps) {
        const Amount cores = std::max<Amount>(want.pending->demand.total.cores, 1);
        unplaced_cores_ += cores;
        unplaced_core_seconds_ +=
            static_cast<double>(cores) * (want.until == never ? never : want.pending->duration);
    }
}

bool Review::draft_for(const Want& want) {
    const auto needs = trial_.fewest(want.jobspec(), keeps_room_ ? 0 : room());
    if (!needs)
        return false;
    for (const NodeNeed& need : *needs) {
        const Hosts hosts = trial_.assume(need);
        for (const LocationId host : hosts)
            drafted_.emplace(host, drafts_.size());
        if (!hosts.empty())
            drafts_.emplace_back(need, hosts);
    }
    const bool fits = place(want).fits;
    if (fits && needs->size() == 1 && want.optional_nodes() > 0) {
        const Hosts more =
            trial_.assume({std::min(want.optional_nodes(), room()), needs->front().candidates});
        for (const LocationId host : more)
            drafted_.emplace(host, drafts_.size() - 1);
        drafts_.back().add_optional(more);
    }
    return fits;
}

/// Its ranges take whatever is idle or on its way, so one more ask at a time is enough.
bool Review::enlarge(const Want& extension) {
    const BorrowedNodes::HostSet needed = used_;
    const bool is_served = place(extension).fits;
    std::ranges::set_difference(used_, needed, std::inserter(only_offered_, only_offered_.end()));
    return !is_served && misses_.empty() && drafts_.empty() &&
           (extension.until == never || extension.until - at_.now <= at_.limits.max_seconds) &&
           draft_for(extension);
}

BorrowedNodes::HostSet Review::used() const {
    BorrowedNodes::HostSet needed;
    std::ranges::set_difference(used_, only_offered_, std::inserter(needed, needed.end()));
    return needed;
}

/// Closes as many borrowed nodes that are of no use to the waiter as it needs others. Asks that no
/// earlier waiter wants go first. Returns whether anything has to go.
bool Review::make_way(const Want& want, Trial trial, bool only_idle) {
    const auto needs = trial.fewest(want.jobspec(), at_.limits.room_beside(0, 0));
    for (const NodeNeed& need : needs.value_or(std::vector<NodeNeed>{}))
        trial.assume(need);
    BorrowedNodes::HostSet kept = only_idle ? used_ : BorrowedNodes::HostSet{};
    for (const Hold& hold : at_.rules.lasting_holds(*want.pending))
        kept.insert(hold.location);
    const BorrowedNodes::HostSet lasting = kept;
    for (const Hold& hold : trial.place(want.jobspec()).value_or(std::vector<Hold>{}))
        kept.insert(hold.location);

    const std::size_t wanted = needs ? total_of(*needs) : ParentLimits::any;
    if (room() >= wanted)
        return false;
    const auto former = std::pair(closed_, in_the_way_);
    if (!only_idle)
        withdraw_unused();
    close_until(wanted, kept, only_idle);
    if (room() < wanted && only_idle)
        std::tie(closed_, in_the_way_) = former;
    else // It may need all of a node, of which only a part is there.
        close_until(wanted, lasting, only_idle);
    return former != std::pair(closed_, in_the_way_);
}

void Review::close_until(std::size_t wanted_room, const BorrowedNodes::HostSet& kept,
                         bool only_idle) {
    const auto may_go = [&](LocationId host) {
        return !kept.contains(host) && (!only_idle || at_.ledger.calendar().is_idle(host));
    };
    for (const auto& [id, group] : at_.borrowed.groups()) {
        if (!group.is_indivisible) {
            for (const LocationId host : group.hosts)
                if (may_go(host) && room() < wanted_room)
                    closed_.insert(host);
        } else if (std::ranges::all_of(group.hosts, may_go) && room() < wanted_room) {
            closed_.insert(group.hosts.begin(), group.hosts.end());
        }
    }
}

void Review::withdraw_unused() {
    std::set<AskId> wanted;
    for (const auto& [host, id] : stand_ins_)
        if (used_.contains(host))
            wanted.insert(id);
    for (const auto& [id, open] : at_.open)
        if (!wanted.contains(id))
            in_the_way_.insert(id);
}

void Review::replace_outgrown() {
    // A part that cannot be asked for beside another has no place either.
    Amount unplaced = unplaced_cores_;
    for (const Draft& draft : drafts_)
        if (const Ask ask = draft.ask(at_.offered, at_.limits.lends_parts); clashes(ask))
            unplaced += ask.share.cores * Amount(ask.count);
    if (keeps_room_ || unplaced == 0)
        return;
    for (const auto& [id, open] : at_.open) {
        if (is_outgrown(open.ask, open.ask.count, unplaced)) {
            in_the_way_.insert(id);
            return;
        }
    }
    for (const auto& [id, group] : at_.borrowed.groups()) {
        if (drafts_.empty() && is_outgrown(group.ask, group.hosts.size(), unplaced)) {
            closed_.insert(group.hosts.begin(), group.hosts.end());
            return;
        }
    }
}

/// Since each replacement doubles it, there are few.
bool Review::is_outgrown(const Ask& ask, std::size_t nodes, Amount unplaced_cores) const {
    const Hosts candidates = at_.offered.hosts_named(ask.candidates);
    Amount whole = 0;
    for (const LocationId host : {candidates.front(), candidates.back()})
        whole = std::max(whole, size_of_node(at_.offered.cluster(), host).cores);
    const Amount cores = (ask.is_part() ? ask.share.cores : whole) * Amount(nodes);
    const std::size_t more =
        asks_left() == 0 ? at_.limits.room_beside(at_.borrowed.size() + stand_ins_.size(), 0) : 0;
    return unplaced_cores >= cores &&
           whole * Amount(std::min(nodes + more, at_.limits.max_nodes)) >= 2 * cores;
}

/// As it will be once those that make way have gone.
std::size_t Review::room() const {
    std::size_t nodes = at_.borrowed.size() - closed_.size();
    for (const auto& [id, open] : at_.open)
        nodes += in_the_way_.contains(id) ? 0 : open.ask.count;
    std::size_t asks = at_.open.size() - in_the_way_.size();
    for (const auto& [id, group] : at_.borrowed.groups())
        asks += std::ranges::includes(closed_, group.hosts) ? 0 : 1;
    // Drafts are merged, so they count as nodes and not as asks.
    const std::size_t before = at_.limits.room_beside(nodes, asks);
    return before - std::min(before, drafted_.size());
}

std::size_t Review::asks_left() const {
    const std::size_t taken = at_.open.size() + at_.borrowed.groups().size();
    return at_.limits.max_granted - std::min(taken, at_.limits.max_granted);
}

bool Review::clashes(const Ask& part) const {
    return part.is_part() && std::ranges::any_of(at_.open, [&](const auto& entry) {
               const Ask& other = entry.second.ask;
               return other.is_part() && have_one_in_common(other.candidates, part.candidates);
           });
}

/// Long enough for its own waiters, and then for its share of those that have no place yet.
double Review::seconds_for(const Draft& draft) const {
    Amount cores = at_.ledger.calendar().capacity().cores;
    for (const auto& [host, draft_number] : drafted_)
        cores += size_of_node(at_.offered.cluster(), host).cores;
    const double seconds =
        std::max(draft.until() - at_.now + spare_seconds +
                     unplaced_core_seconds_ / static_cast<double>(std::max<Amount>(cores, 1)),
                 at_.least_seconds);
    const double most =
        std::min(at_.limits.max_seconds, at_.ledger.configuration().expiration - at_.now);
    return seconds < most ? seconds : 0;
}

std::vector<NewAsk> Review::new_asks() const {
    std::vector<NewAsk> asks;
    for (const Draft& draft : drafts_) {
        NewAsk one{draft.ask(at_.offered, at_.limits.lends_parts), draft.tickets()};
        one.ask.seconds = seconds_for(draft);
        const auto is_other_part = [&](const NewAsk& other) {
            return one.ask.is_part() && other.ask.is_part() &&
                   other.ask.candidates != one.ask.candidates &&
                   have_one_in_common(other.ask.candidates, one.ask.candidates);
        };
        if (!one.tickets.empty() && !clashes(one.ask) && std::ranges::none_of(asks, is_other_part))
            asks.push_back(std::move(one));
    }
    std::size_t nodes = at_.borrowed.size();
    for (const auto& [id, open] : at_.open)
        nodes += open.ask.count;
    return suited_to(at_.limits, std::move(asks), at_.limits.room_beside(nodes, 0), asks_left());
}

bool Review::is_wanted(AskId id) const {
    const auto wanted = static_cast<std::size_t>(std::ranges::count_if(
        stand_ins_, [&](auto& one) { return one.second == id && used_.contains(one.first); }));
    const Ask& ask = at_.open.at(id).ask;
    // A smaller ask would be padded again.
    return wanted > 0 && 2 * std::max(wanted, at_.limits.min_nodes) > ask.count - ask.optional;
}

} // namespace allot::plugin
