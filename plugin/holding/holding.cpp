#include "plugin/holding/holding.hpp"

#include "matcher/write/hosts.hpp"
#include "plugin/holding/choose.hpp"
#include "plugin/holding/portion.hpp"
#include "plugin/holding/unfolder.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace allot::plugin {
namespace {

void append(std::vector<Hold>& holds, std::span<const Hold> more) {
    holds.insert(holds.end(), more.begin(), more.end());
}

/// The hosts of a grant, in the order of the node list.
std::vector<LocationId> hosts_in_order(const Cluster& cluster, const Placement& grant,
                                       std::span<const std::string> named_nodes) {
    std::vector<LocationId> hosts = hosts_of(cluster, grant);
    if (hosts.size() > 1 && !named_nodes.empty()) {
        std::map<LocationId, std::size_t> places;
        for (const std::string& name : named_nodes)
            if (const std::optional<LocationId> host = cluster.resolve_host(name))
                places.emplace(*host, places.size());
        std::ranges::stable_sort(hosts, {}, [&](LocationId host) {
            const auto place = places.find(host);
            return place == places.end() ? places.size() : place->second;
        });
    }
    // hosts_of leaves out hosts that are down, but a whole rack holds those too.
    for (const Match& match : grant.matches)
        if (match.use == Use::whole && is_of_group(cluster, match))
            for (LocationId id = match.location; id < cluster.location(match.location).end; ++id)
                if (cluster.is_host(id) && cluster.kind_of(id).down)
                    hosts.push_back(id);
    return hosts;
}

/// A whole match in another portion may have changed a portion's holds, though not its matches.
bool is_same(const Portion& a, const Portion& b) {
    return a.matches == b.matches && a.holds == b.holds && a.is_independent == b.is_independent;
}

Placement placement_of(HoldingBuilder builder) {
    return {{builder.matches.begin(), builder.matches.end()}, std::move(builder.labels)};
}

} // namespace

Holding::Holding(const Cluster& cluster, const Placement& grant,
                 std::span<const std::string> named_nodes)
    : Holding(Holding().extended(cluster, grant, named_nodes)) {}

Holding::Holding(const Cluster& cluster, HoldingBuilder builder) {
    next_key_ = builder.next_key;
    for (const HostPosition& host : builder.hosts)
        next_position_ = std::max(next_position_, host.position + 1);
    for (const OwnedMatch& match : builder.matches)
        if (match.parent == top_level && match.request != leftover)
            next_request_ = std::max(next_request_, match.request + 1);
    *this = with(cluster, std::move(builder));
}

std::vector<Hold> Holding::holds() const {
    std::vector<Hold> holds;
    holds.reserve(portions_.size());
    for (const auto& portion : portions_)
        append(holds, portion->holds);
    sort_holds(holds);
    return holds;
}

std::vector<Loan> Holding::loans() const {
    if (!lends_)
        return {};
    std::map<Time, std::vector<Hold>> by_due;
    for (const auto& portion : portions_)
        for (const Loan& loan : portion->loans)
            append(by_due[loan.due], loan.holds);
    std::vector<Loan> loans;
    for (auto& [due, holds] : by_due) {
        sort_holds(holds);
        loans.push_back({due, std::move(holds)});
    }
    return loans;
}

std::vector<Hold> Holding::owned_holds() const {
    std::vector<Hold> owned = holds();
    for (const Loan& loan : loans())
        append(owned, loan.holds);
    sort_holds(owned);
    return owned;
}

std::vector<GrantedHost> Holding::hosts() const {
    std::vector<GrantedHost> hosts;
    hosts.reserve(portions_.size());
    for (const auto& portion : portions_)
        if (portion->resources)
            hosts.push_back({portion->host, portion->resources.get(), portion->slots});
    return hosts;
}

std::vector<std::string> Holding::node_names(const Cluster& cluster) const {
    std::vector<std::string> names;
    names.reserve(portions_.size());
    for (const auto& portion : portions_)
        if (portion->resources)
            names.push_back(cluster.location(portion->host).name);
    return names;
}

std::int64_t Holding::slot_count() const {
    std::int64_t slots = 0;
    for (const auto& portion : portions_)
        slots += portion->is_common() ? 0 : portion->slots;
    if (empty() || !portions_.front()->is_common())
        return slots;

    std::set<MatchKey> groups; // matches above a host or a slot
    for (const auto& portion : portions_)
        groups.insert(portion->attachments.begin(), portion->attachments.end());
    const std::vector<OwnedMatch>& common = portions_.front()->matches;
    for (std::size_t index = common.size(); index-- > 0;) {
        const OwnedMatch& match = common[index];
        const bool is_slot = match.use == Use::slot && match.lent_until == 0;
        const bool is_group = groups.contains(match.key);
        slots += is_slot && !is_group;
        if (is_slot || is_group)
            groups.insert(match.parent_key);
    }
    return slots;
}

HoldingBuilder Holding::open() const {
    return open(std::vector<bool>(portions_.size(), true));
}

HoldingBuilder Holding::open(std::vector<bool> includes) const {
    HoldingBuilder builder{
        .labels = labels_, .includes = std::move(includes), .next_key = next_key_};
    std::vector<OwnedMatch>& matches = builder.matches;
    for (std::size_t index = 0; index < portions_.size(); ++index) {
        if (!builder.includes[index])
            continue;
        const Portion& portion = *portions_[index];
        matches.insert(matches.end(), portion.matches.begin(), portion.matches.end());
        if (!portion.is_common())
            builder.hosts.push_back({portion.host, portion.position});
    }
    if (!std::ranges::is_sorted(matches, {}, &OwnedMatch::key))
        std::ranges::stable_sort(matches, {}, &OwnedMatch::key);
    for (OwnedMatch& match : matches) {
        if (match.parent_key == 0)
            continue;
        const auto parent =
            std::ranges::lower_bound(matches, match.parent_key, {}, &OwnedMatch::key);
        if (parent->key == match.parent_key)
            match.parent = parent - matches.begin();
    }
    return builder;
}

/// Without what is lent, and without the lists of what whole matches contain.
HoldingBuilder Holding::held() const {
    HoldingBuilder held = open();
    std::vector<bool> is_in_whole(held.size());
    std::vector<bool> keep(held.size());
    for (MatchId id = 0; id < held.size(); ++id) {
        const OwnedMatch& match = held.matches[id];
        is_in_whole[id] =
            match.parent != top_level &&
            (is_in_whole[match.parent] || held.matches[match.parent].use == Use::whole);
        keep[id] = match.lent_until == 0 && !(is_in_whole[id] && match.is_leftover());
    }
    held.keep_only(keep);
    return held;
}

Placement Holding::placement() const {
    return placement_of(held());
}

std::vector<Slot> Holding::slots(const Cluster& cluster) const {
    const HoldingBuilder builder = held();
    std::vector<Slot> slots = slots_of(cluster, placement_of(builder));
    for (Slot& slot : slots)
        if (slot.key != 0)
            slot.key = builder.matches[slot.key - 1].key;
    return slots;
}

Holding Holding::extended(const Cluster& cluster, const Placement& more,
                          std::span<const std::string> named_nodes) const {
    const std::vector<LocationId> hosts = hosts_in_order(cluster, more, named_nodes);
    HoldingBuilder edited = open(empty() ? std::vector<bool>() : portions_on(portions_, hosts));
    edited.append(more, next_request_);
    std::int64_t position = next_position_;
    for (const LocationId host : hosts)
        edited.hosts.push_back({host, position++});

    Holding next = with(cluster, std::move(edited));
    next.next_position_ = position;
    for (const Match& match : more.matches)
        if (match.parent == top_level)
            next.next_request_ = std::max(next.next_request_, next_request_ + match.request + 1);
    return next;
}

Holding Holding::released(const Cluster& cluster, const Selection& part, bool hwthreads) const {
    HoldingBuilder edited = open(scope_of(cluster, *this, part, Among::held));
    std::vector<OwnedMatch>& matches = edited.matches;
    std::vector<bool> keep = choose(cluster, *this, edited, part, hwthreads, Among::held);
    keep.flip();
    // What is lent needs the matches above it to come back to.
    for (MatchId id = matches.size(); id-- > 0;) {
        if (const MatchId parent = matches[id].parent;
            keep[id] && parent != top_level && !keep[parent]) {
            keep[parent] = true;
            matches[parent].lent_until = matches[id].lent_until;
        }
    }
    edited.keep_only(keep);
    return with(cluster, std::move(edited));
}

Holding Holding::lent(const Cluster& cluster, const Selection& part, bool hwthreads,
                      Time due) const {
    HoldingBuilder edited = open(scope_of(cluster, *this, part, Among::held));
    const std::vector<bool> chosen = choose(cluster, *this, edited, part, hwthreads, Among::held);
    for (MatchId id = 0; id < chosen.size(); ++id)
        if (chosen[id])
            edited.matches[id].lent_until = due;
    return with(cluster, std::move(edited));
}

Holding Holding::reacquired(const Cluster& cluster, const Selection& part, bool hwthreads) const {
    HoldingBuilder edited = open(scope_of(cluster, *this, part, Among::lent));
    std::vector<bool> chosen = choose(cluster, *this, edited, part, hwthreads, Among::lent);
    for (MatchId id = chosen.size(); id-- > 0;) {
        if (!chosen[id])
            continue;
        OwnedMatch& match = edited.matches[id];
        match.lent_until = 0;
        if (match.parent != top_level)
            chosen[match.parent] = true;
    }
    edited.rejoin_cores(cluster);
    return with(cluster, std::move(edited));
}

Holding Holding::with(const Cluster& cluster, HoldingBuilder edited) const {
    list_contents_of_wholes(cluster, edited, next_key_);
    std::ranges::sort(edited.hosts);
    const Portion* common =
        !empty() && portions_.front()->is_common() ? &*portions_.front() : nullptr;
    Portions fresh = divide(cluster, edited, common);

    Holding next;
    next.labels_ = std::move(edited.labels);
    next.next_key_ = edited.next_key;
    next.next_request_ = next_request_;
    next.next_position_ = next_position_;
    next.portions_.reserve(portions_.size() + fresh.size());
    auto made = fresh.begin();
    for (std::size_t index = 0; index < portions_.size(); ++index) {
        const std::shared_ptr<const Portion>& old = portions_[index];
        for (; made != fresh.end() && (*made)->position <= old->position; ++made)
            next.add(is_same(**made, *old) ? old : *made);
        if (!edited.includes[index])
            next.add(old);
    }
    for (; made != fresh.end(); ++made)
        next.add(std::move(*made));
    return next;
}

void Holding::add(std::shared_ptr<const Portion> portion) {
    size_ = size_ + portion->size;
    held_size_ = held_size_ + portion->held_size;
    lends_ = lends_ || !portion->loans.empty();
    portions_.push_back(std::move(portion));
}

HoldingDifference difference(const Holding& before, const Holding& after) {
    HoldingDifference changed;
    changed.removed.labels_ = before.labels_;
    changed.added.labels_ = after.labels_;
    auto old = before.portions_.begin();
    auto now = after.portions_.begin();
    while (old != before.portions_.end() || now != after.portions_.end()) {
        const bool has_both = old != before.portions_.end() && now != after.portions_.end();
        if (has_both && *old == *now) {
            ++old;
            ++now;
        } else if (has_both ? (*old)->position <= (*now)->position : now == after.portions_.end()) {
            changed.removed.add(*old++);
        } else {
            changed.added.add(*now++);
        }
    }
    return changed;
}

} // namespace allot::plugin
