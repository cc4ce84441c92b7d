#include "plugin/growth/draft.hpp"

#include <algorithm>

namespace allot::plugin {
namespace {

/// Small asks start sooner and go back sooner, but each costs the parent a job.
constexpr std::size_t most_asks_alike = 16;

template <class Number>
Number divided_up(Number total, Number parts) {
    return (total + parts - 1) / parts;
}

bool only_counts(const Request& request) {
    const bool is_counted = request.type == "core" || request.type == "hwthread" ||
                            request.type == "gpu" || request.type == "memory";
    const bool is_shared_node =
        request.type == "node" && !request.with.empty() && request.exclusive != true;
    return (is_counted || is_shared_node || request.type == "slot") && request.ids.empty() &&
           !request.takes_all && !(is_counted && request.count.is_range()) &&
           (!is_counted || request.constraints.always_holds()) &&
           std::ranges::all_of(request.with, [](auto& inner) { return only_counts(inner); });
}

/// A core or a GPU counts if any of it is held.
Totals used_by(std::span<const Hold> holds, const Occupancy& occupancy) {
    Totals used = totals_of(occupancy.cluster_index(), holds);
    const Size touched = size_of(occupancy.cluster(), holds);
    used.cores = touched.cores;
    used.gpus = touched.gpus;
    return used;
}

void merge(NewAsk& into, const NewAsk& other) {
    Ask& ask = into.ask;
    ask.count += other.ask.count;
    ask.optional += other.ask.optional;
    ask.share = ask.share.most(other.ask.share);
    ask.seconds =
        ask.seconds == 0 || other.ask.seconds == 0 ? 0 : std::max(ask.seconds, other.ask.seconds);
    into.tickets.insert(into.tickets.end(), other.tickets.begin(), other.tickets.end());
}

/// Joins asks that the same nodes would meet, until each has `wanted(alike, total)` nodes.
template <class Wanted>
std::vector<NewAsk> merged(std::vector<NewAsk> asks, Wanted wanted) {
    std::vector<NewAsk> result;
    while (!asks.empty()) {
        const Ask first = asks.front().ask;
        const auto rest = std::stable_partition(asks.begin(), asks.end(), [&](const NewAsk& one) {
            return one.ask.is_part() == first.is_part() && one.ask.candidates == first.candidates;
        });
        std::size_t total = 0;
        std::for_each(asks.begin(), rest, [&](const NewAsk& one) { total += one.ask.count; });
        const std::size_t size = wanted(first, total);
        for (auto next = asks.begin(); next != rest; ++next)
            if (next != asks.begin() && result.back().ask.count < size)
                merge(result.back(), *next);
            else
                result.push_back(*next);
        asks.erase(asks.begin(), rest);
    }
    return result;
}

} // namespace

bool only_counts(const Jobspec& jobspec) {
    return jobspec.within.empty() && jobspec.spread.empty() && !jobspec.gpus_linked &&
           !jobspec.max_hops &&
           std::ranges::all_of(jobspec.resources, [](auto& one) { return only_counts(one); });
}

std::size_t Want::optional_nodes() const {
    const std::vector<Request>& requests = jobspec().resources;
    const Request& first = requests.front();
    const bool counts_nodes = first.type == "node" || (first.is_slot() && first.with.size() == 1 &&
                                                       first.with.front().type == "node" &&
                                                       first.with.front().count.max == 1);
    // "1+" takes what there is, unless it is elastic and so is meant to grow.
    const bool is_bounded = first.count.max != Count::unbounded || pending->request.elastic;
    return requests.size() == 1 && counts_nodes && is_bounded && first.count.step == '+' &&
                   first.count.listed.empty()
               ? static_cast<std::size_t>(first.count.max - first.count.min)
               : 0;
}

Draft::Draft(NodeNeed need, const Hosts& stand_ins) : need_(std::move(need)) {
    for (const LocationId host : stand_ins)
        used_[host];
}

void Draft::add(const Want& want, std::span<const Hold> holds, const Occupancy& occupancy,
                Amount memory_per_core) {
    const auto with_memory = [&](Totals totals) {
        if (want.pending->demand.total.memory == 0)
            totals.memory = totals.cores * memory_per_core;
        return totals;
    };
    for (auto& [host, used] : used_)
        used = used + with_memory(used_by(holds_on(holds, host), occupancy));

    const std::vector<Request>& requests = want.jobspec().resources;
    const Count& count = requests.front().count;
    slot_.reset();
    if (tickets_.empty() && requests.size() == 1 && requests.front().is_slot() && !count.is_range())
        slot_ = with_memory(used_by(holds, occupancy))
                    .with({count.min, count.min, count.min, count.min}, divided_up<Amount>);
    tickets_.push_back(want.pending->ticket);
    until_ = std::max(until_, want.until);
    needs_whole_nodes_ = needs_whole_nodes_ || want.needs_whole_nodes;
}

Totals Draft::largest_share() const {
    Totals most;
    Amount cores = 0;
    for (const auto& [host, used] : used_) {
        most = most.most(used);
        cores += used.cores;
    }
    if (!slot_ || slot_->cores == 0)
        return most;
    // The matcher fills one node before the next, but all the nodes of an ask get the same share.
    const Amount slots = divided_up(divided_up(cores, slot_->cores), Amount(used_.size()));
    return most.least(slot_->with({0, slots, slots, slots}, std::multiplies{}));
}

Ask Draft::ask(const OfferedCluster& offered, bool may_be_part) const {
    const Cluster& cluster = offered.cluster();
    const Totals node = size_of_node(cluster, used_.begin()->first);
    Totals share = largest_share().least(node);
    share.cores = std::max<Amount>(share.cores, 1);
    if (!may_be_part || needs_whole_nodes_ || share.cores == node.cores) {
        // Where a whole node is all that is asked, one with fewer GPUs does as well.
        share = {.gpus = needs_whole_nodes_ ? node.gpus : share.gpus};
        for (KindId last = -1; const LocationId host : need_.candidates)
            if (const KindId kind = cluster.location(host).kind; std::exchange(last, kind) != kind)
                share.gpus = std::min(share.gpus, size_of_node(cluster, host).gpus);
    }
    return {need_.count + optional_, offered.names_of(need_.candidates), share, 0, optional_};
}

std::vector<NewAsk> suited_to(const ParentLimits& limits, std::vector<NewAsk> asks,
                              std::size_t room, std::size_t most_asks) {
    // The parent may put two asks for parts on one node, which can join only once.
    asks = merged(std::move(asks), [&](const Ask& alike, std::size_t total) {
        const std::size_t parts =
            alike.is_part() ? 1 : std::clamp<std::size_t>(most_asks, 1, most_asks_alike);
        return std::max(limits.min_nodes, divided_up(total, parts));
    });
    std::vector<NewAsk> suited;
    for (NewAsk& whole : asks) {
        const std::size_t needed = whole.ask.count - whole.ask.optional;
        whole.ask.count = std::max(needed, std::min({whole.ask.count, limits.max_nodes, room}));
        const std::size_t pieces = divided_up(whole.ask.count, limits.max_nodes);
        if (pieces > 1)
            whole.ask.share = {.gpus = whole.ask.share.gpus};
        for (std::size_t left = whole.ask.count, piece = pieces; piece > 0; --piece) {
            const std::size_t size = divided_up(left, piece);
            left -= size;
            NewAsk one = whole;
            one.ask.count = std::max(size, limits.min_nodes);
            one.ask.optional = pieces > 1 ? 0 : one.ask.count - std::max(needed, limits.min_nodes);
            if (suited.size() == most_asks || one.ask.count > room)
                return suited;
            room -= one.ask.count;
            suited.push_back(std::move(one));
        }
    }
    return suited;
}

} // namespace allot::plugin
