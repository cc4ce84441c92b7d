#include "plugin/ledger/ledger.hpp"

#include <algorithm>

namespace allot::plugin {
namespace {

Time alarm_of(const Terms& terms) {
    if (terms.expired)
        return terms.free_at;
    return terms.warned ? terms.end : terms.end - terms.warning;
}

bool overlap(const IdSet& few, const IdSet& many) {
    for (const IdSet::Range& range : few.ranges())
        for (std::int64_t id = range.first; id <= range.last; ++id)
            if (many.contains(id))
                return true;
    return false;
}

} // namespace

Ledger::Ledger(std::shared_ptr<const Cluster> cluster, const Snapshot& snapshot, bool journaled)
    : cluster_(std::move(cluster)), occupancy_(cluster_), next_number_(snapshot.next_number) {
    Resolver resolver(occupancy_);
    for (const Record& record : snapshot.records) {
        Resolver::Found found = resolver.resolve(record.resources);
        add({record.terms, {*cluster_, std::move(found.owned)}, std::move(found.vanished)});
    }
    for (const auto& [host, reason] : snapshot.drains)
        set_drained(host, reason);
    journal_.kept = journaled;
}

Ledger Ledger::rebuilt(std::shared_ptr<const Cluster> cluster, const Snapshot& snapshot) const {
    Ledger next(std::move(cluster), snapshot, journal_.kept);
    next.journal_ = journal_;
    next.next_number_ = std::max(next_number_, snapshot.next_number);
    for (const auto& [nspace, reservation] : reservations_)
        if (const auto host = next.cluster().find_host(reservation.host))
            next.reserve(nspace, *host, reservation.cpuset);
    return next;
}

Record Ledger::record_of(const Allocation& allocation) const {
    return {allocation.terms,
            name_matches(*cluster_, allocation.holding.owned(), allocation.vanished)};
}

Snapshot Ledger::snapshot() const {
    Snapshot snapshot{next_number_, {}, drains_};
    for (const auto& [number, allocation] : allocations_)
        snapshot.records.push_back(record_of(allocation));
    return snapshot;
}

bool Ledger::has_changes() const {
    return journal_.numbered || !journal_.allocations.empty() || !journal_.drains.empty();
}

Changes Ledger::take_changes() {
    Changes changes{next_number_};
    for (const Number number : journal_.allocations) {
        const Allocation* allocation = find(number);
        changes.records[number] = allocation ? std::optional(record_of(*allocation)) : std::nullopt;
    }
    for (const std::string& host : journal_.drains)
        changes.drains[host] = drains_.contains(host) ? std::optional(drains_[host]) : std::nullopt;
    journal_ = {journal_.kept};
    return changes;
}

const Allocation* Ledger::find(Number number) const {
    const auto found = allocations_.find(number);
    return found == allocations_.end() ? nullptr : &found->second;
}

std::vector<const Allocation*> Ledger::of_namespace(const std::string& nspace) const {
    std::vector<const Allocation*> found;
    for (auto entry = by_namespace_.lower_bound({nspace, 0});
         entry != by_namespace_.end() && entry->first == nspace; ++entry)
        found.push_back(&at(entry->second));
    return found;
}

Usage Ledger::usage(uid_t uid) const {
    const auto found = usage_.find(uid);
    return found == usage_.end() ? Usage{} : found->second;
}

Number Ledger::take_number() {
    journal_.numbered = journal_.kept;
    return next_number_++;
}

const Allocation& Ledger::add(Allocation allocation) {
    const Number number = allocation.terms.number;
    const Allocation& added = allocations_.emplace(number, std::move(allocation)).first->second;
    occupancy_.take(added.holding.holds());
    index(added);
    return added;
}

void Ledger::replace(Number number, Holding holding) {
    Allocation& allocation = allocations_.at(number);
    unindex(allocation);
    occupancy_.give_back(allocation.holding.holds());
    allocation.holding = std::move(holding);
    occupancy_.take(allocation.holding.holds());
    index(allocation);
}

void Ledger::amend(Terms terms) {
    Allocation& allocation = allocations_.at(terms.number);
    unindex(allocation);
    allocation.terms = std::move(terms);
    index(allocation);
}

void Ledger::remove(Number number) {
    const Allocation& allocation = at(number);
    unindex(allocation);
    occupancy_.give_back(allocation.holding.holds());
    allocations_.erase(number);
}

void Ledger::index(const Allocation& allocation) {
    const Terms& terms = allocation.terms;
    by_namespace_.emplace(terms.owner.nspace, terms.number);
    Usage& usage = usage_[terms.owner.uid];
    usage = {usage.size + allocation.holding.size(), usage.allocations + 1};
    endings_.insert(Ending::of(terms));
    if (!allocation.holding.loans().empty())
        lenders_.insert(terms.number);
    if (terms.end != never)
        alarms_.emplace(alarm_of(terms), terms.number);
    if (journal_.kept)
        journal_.allocations.insert(terms.number);
}

void Ledger::unindex(const Allocation& allocation) {
    const Terms& terms = allocation.terms;
    by_namespace_.erase({terms.owner.nspace, terms.number});
    Usage& usage = usage_[terms.owner.uid];
    usage = {usage.size - allocation.holding.size(), usage.allocations - 1};
    endings_.erase(Ending::of(terms));
    lenders_.erase(terms.number);
    alarms_.erase({alarm_of(terms), terms.number});
    if (journal_.kept)
        journal_.allocations.insert(terms.number);
}

void Ledger::set_drained(const std::string& host, const std::optional<std::string>& reason) {
    if (reason)
        drains_[host] = *reason;
    else
        drains_.erase(host);
    if (const std::optional<LocationId> location = cluster_->find_host(host))
        occupancy_.set_drained(*location, reason.has_value());
    if (journal_.kept)
        journal_.drains.insert(host);
}

void Ledger::reserve(const std::string& nspace, LocationId host, const IdSet& cpuset) {
    const std::vector<Part>& parts = cluster_->layout_of(host).parts;
    std::vector<Hold> cores;
    for (PartId id = 1; id < parts.size(); ++id)
        if (parts[id].type == cluster_->known().core && overlap(parts[id].cpuset, cpuset))
            cores.push_back({host, id, parts[id].end, Use::whole});
    reservations_.emplace(nspace, Reservation{cluster_->location(host).name, cpuset,
                                              occupancy_.take_free_part(cores)});
}

bool Ledger::unreserve(const std::string& nspace) {
    for (auto [entry, end] = reservations_.equal_range(nspace); entry != end; ++entry)
        occupancy_.give_back(entry->second.holds);
    return reservations_.erase(nspace) != 0;
}

} // namespace allot::plugin
