#include "plugin/ledger/ledger.hpp"

#include <algorithm>
#include <utility>

namespace allot::plugin {
namespace {

Time alarm_of(const Terms& terms) {
    if (terms.expired)
        return terms.free_at;
    return terms.warned ? terms.end : terms.end - terms.warning;
}

template <class Index>
std::vector<const Allocation*> listed_under(const std::string& key, const Index& index,
                                            const Ledger& ledger) {
    std::vector<const Allocation*> found;
    for (auto entry = index.lower_bound({key, 0}); entry != index.end() && entry->first == key;
         ++entry)
        found.push_back(&ledger.at(entry->second));
    return found;
}

} // namespace

Ledger::Ledger(Configuration configuration, const Snapshot& snapshot, bool journaled)
    : configuration_(std::move(configuration)), calendar_(configuration_.cluster),
      requests_(snapshot.requests), next_number_(snapshot.next_number) {
    Occupancy restored = occupancy();
    Resolver resolver(restored);
    for (const Record& record : snapshot.records) {
        Resolver::Found found = resolver.resolve(record.resources);
        restored.take(
            add({record.terms, {cluster(), std::move(found.owned)}, std::move(found.vanished)})
                .holding.holds());
    }
    for (const auto& [host, reason] : snapshot.drains)
        set_drained(host, reason);
    journal_.kept = journaled;
}

Ledger Ledger::rebuilt(Configuration configuration, Snapshot snapshot) const {
    for (const auto& [number, allocation] : allocations_)
        if (allocation.terms.launch)
            snapshot.records.push_back(record_of(allocation));
    Ledger next(std::move(configuration), snapshot, journal_.kept);
    next.journal_ = journal_;
    next.next_number_ = std::max(next_number_, snapshot.next_number);
    return next;
}

void Ledger::set_cluster(std::shared_ptr<const Cluster> cluster) {
    configuration_.cluster = cluster;
    calendar_.set_cluster(std::move(cluster));
}

Record Ledger::record_of(const Allocation& allocation) const {
    return {allocation.terms,
            name_matches(cluster(), allocation.holding.owned(), allocation.vanished)};
}

Snapshot Ledger::snapshot() const {
    Snapshot snapshot{next_number_, {}, drains_, requests_};
    for (const auto& [number, allocation] : allocations_)
        if (!allocation.terms.launch)
            snapshot.records.push_back(record_of(allocation));
    return snapshot;
}

bool Ledger::has_changes() const {
    return journal_.numbered || !journal_.allocations.empty() || !journal_.drains.empty() ||
           !journal_.requests.empty();
}

Changes Ledger::take_changes() {
    Changes changes{next_number_};
    for (const Number number : journal_.allocations) {
        const Allocation* allocation = find(number);
        changes.records[number] = allocation ? std::optional(record_of(*allocation)) : std::nullopt;
    }
    for (const std::string& host : journal_.drains)
        changes.drains[host] = drains_.contains(host) ? std::optional(drains_[host]) : std::nullopt;
    for (const Number number : journal_.requests)
        changes.requests[number] =
            requests_.contains(number) ? std::optional(requests_.at(number)) : std::nullopt;
    journal_ = {journal_.kept};
    return changes;
}

const Allocation* Ledger::find(Number number) const {
    const auto found = allocations_.find(number);
    return found == allocations_.end() ? nullptr : &found->second;
}

std::vector<const Allocation*> Ledger::of_namespace(const std::string& nspace) const {
    return listed_under(nspace, by_namespace_, *this);
}

std::vector<const Allocation*> Ledger::launched(const std::string& nspace) const {
    return listed_under(nspace, launched_, *this);
}

std::vector<const Allocation*> Ledger::named(const std::string& name) const {
    return listed_under(name, by_name_, *this);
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
    Allocation& added = allocations_.emplace(number, std::move(allocation)).first->second;
    book(added);
    index(added);
    return added;
}

void Ledger::replace(Number number, Holding holding) {
    Allocation& allocation = allocations_.at(number);
    unindex(allocation);
    unbook(allocation);
    allocation.holding = std::move(holding);
    book(allocation);
    index(allocation);
}

void Ledger::amend(Terms terms) {
    Allocation& allocation = allocations_.at(terms.number);
    unindex(allocation);
    if (terms.free_at != allocation.terms.free_at) {
        calendar_.set_until(allocation.booking, terms.free_at);
        for (const BookingId loan : allocation.loan_bookings)
            calendar_.set_until(loan, terms.free_at);
    }
    allocation.terms = std::move(terms);
    index(allocation);
}

void Ledger::await_steps(Number number) {
    Allocation& allocation = allocations_.at(number);
    alarms_.erase({alarm_of(allocation.terms), number});
    allocation.awaits_steps = true;
}

void Ledger::remove(Number number) {
    Allocation& allocation = allocations_.at(number);
    unindex(allocation);
    unbook(allocation);
    allocations_.erase(number);
}

void Ledger::save_request(Number number, std::optional<SavedRequest> request) {
    if (request)
        requests_[number] = std::move(*request);
    else
        requests_.erase(number);
    if (journal_.kept)
        journal_.requests.insert(number);
}

void Ledger::book(Allocation& allocation) {
    const Terms& terms = allocation.terms;
    const BookingKind kind = terms.launch ? BookingKind::launch : BookingKind::allocation;
    allocation.booking =
        calendar_.book({kind, terms.number, -never, terms.free_at}, allocation.holding.holds());
    for (const Loan& loan : allocation.holding.loans())
        allocation.loan_bookings.push_back(
            calendar_.book({BookingKind::loan, terms.number, loan.due, terms.free_at}, loan.holds));
}

void Ledger::unbook(Allocation& allocation) {
    calendar_.cancel(allocation.booking);
    for (const BookingId loan : std::exchange(allocation.loan_bookings, {}))
        calendar_.cancel(loan);
}

void Ledger::index(const Allocation& allocation) {
    const Terms& terms = allocation.terms;
    by_namespace_.emplace(terms.owner.nspace, terms.number);
    if (terms.end != never && !allocation.awaits_steps)
        alarms_.emplace(alarm_of(terms), terms.number);
    if (terms.launch)
        launched_.emplace(terms.owner.nspace, terms.number);
    if (!terms.name.empty())
        by_name_.emplace(terms.name, terms.number);
    Usage& usage = usage_[terms.owner.uid];
    usage = {usage.size + allocation.holding.size(), usage.allocations + (terms.launch ? 0 : 1)};
    if (terms.preemptible && !terms.expired)
        preemptible_.emplace(terms.priority, terms.number);
    if (!terms.elastic.empty() && !terms.expired)
        elastic_.insert(terms.number);
    if (journal_.kept && !terms.launch)
        journal_.allocations.insert(terms.number);
}

void Ledger::unindex(const Allocation& allocation) {
    const Terms& terms = allocation.terms;
    by_namespace_.erase({terms.owner.nspace, terms.number});
    alarms_.erase({alarm_of(terms), terms.number});
    launched_.erase({terms.owner.nspace, terms.number});
    by_name_.erase({terms.name, terms.number});
    Usage& usage = usage_[terms.owner.uid];
    usage = {usage.size - allocation.holding.size(), usage.allocations - (terms.launch ? 0 : 1)};
    preemptible_.erase({terms.priority, terms.number});
    elastic_.erase(terms.number);
    if (journal_.kept && !terms.launch)
        journal_.allocations.insert(terms.number);
}

void Ledger::set_drained(const std::string& host, const std::optional<std::string>& reason) {
    if (reason)
        drains_[host] = *reason;
    else
        drains_.erase(host);
    if (const std::optional<LocationId> location = cluster().find_host(host))
        calendar_.set_drained(*location, reason.has_value());
    if (journal_.kept)
        journal_.drains.insert(host);
}

} // namespace allot::plugin
