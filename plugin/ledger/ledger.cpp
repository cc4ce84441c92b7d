#include "plugin/ledger/ledger.hpp"

#include "plugin/ledger/restore.hpp"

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

bool holds_the_same(const Holding& a, const Holding& b) {
    return a.portions() == b.portions();
}

/// An undone change must not make the holder hear of the same warning or expiry again.
bool has_been_told_more(const Terms& original, const Terms& now) {
    return original.end == now.end &&
           ((now.warned && !original.warned) || (now.expired && !original.expired));
}

} // namespace

Ledger::Ledger(Configuration configuration, const Snapshot& snapshot, bool journaled)
    : configuration_(std::move(configuration)), calendar_(configuration_.cluster),
      names_(configuration_.cluster), journal_(journaled), requests_(snapshot.requests),
      blocks_(snapshot.blocks), properties_(snapshot.properties),
      next_number_(snapshot.next_number) {
    if (!properties_.empty())
        set_cluster(configuration_.cluster);
    restore_all(snapshot.records);
    restore_drains(snapshot.drains);
}

Ledger Ledger::rebuilt(Configuration configuration) const {
    Snapshot all = snapshot();
    all.drains.clear();
    Ledger next(std::move(configuration), all, false);
    next.journal_ = journal_;
    next.journal_.name_originals(names_);
    next.restore_drains(drains_);
    return next;
}

void Ledger::restore_all(const std::vector<SavedAllocation>& records) {
    if (records.empty())
        return;
    std::vector<const SavedMatches*> named;
    named.reserve(records.size());
    for (const SavedAllocation& record : records)
        named.push_back(&record.resources);
    Occupancy room = occupancy();
    for (auto record = records.begin(); Restored & found : restore(named, names_, room))
        insert({(record++)->terms, std::move(found.holding), std::move(found.promise)});
}

/// Drains are kept under the names that the cluster has for its hosts today.
void Ledger::restore_drains(const Drains& drains) {
    for (const auto& [name, reason] : drains) {
        mark_drained(name, reason);
        if (const std::optional<LocationId> host = names_.find_host(name);
            host && cluster().location(*host).name != name) {
            set_drained(name, std::nullopt);
            set_drained(cluster().location(*host).name, reason);
        }
    }
}

void Ledger::set_cluster(std::shared_ptr<const Cluster> cluster) {
    configuration_.cluster = cluster = overlay_.apply(std::move(cluster), properties_);
    names_ = ResourceNames(cluster);
    calendar_.set_cluster(std::move(cluster));
    has_new_cluster_ = true;
    // A host may have been undrained while it was away.
    for (const LocationId host : this->cluster().hosts())
        calendar_.set_drained(host, drains_.contains(this->cluster().location(host).name));
}

void Ledger::set_departure(LocationId host, std::optional<Departure> departure) {
    if (const auto former = departures_.extract(host))
        calendar_.cancel(former.mapped());
    if (departure)
        departures_[host] = calendar_.book({.kind = BookingKind::departure,
                                            .from = departure->time,
                                            .admits_open_ended = departure->admits_open_ended},
                                           {hold_on_all_of(cluster(), host)});
}

Time Ledger::end_of(const Allocation& allocation) const {
    Time end = std::min(allocation.terms.end, configuration_.expiration);
    for (const Hold& hold : departures_.empty() ? std::vector<Hold>{} : allocation.holding.holds())
        if (const auto found = departures_.find(hold.location); found != departures_.end())
            // A node that is only closed to new work stays for what runs there.
            if (const Time time = calendar_.index().find(found->second)->booking.from;
                time != -never)
                end = std::min(end, time);
    return end;
}

Snapshot Ledger::snapshot() const {
    Snapshot snapshot{next_number_, {}, drains_, requests_, blocks_, properties_};
    for (const auto& [number, allocation] : allocations_)
        snapshot.records.push_back({allocation.terms, allocation.resources(names_)});
    return snapshot;
}

Changes Ledger::begin_save() {
    return journal_.begin_save(allocations_, drains_, requests_, blocks_, properties_, next_number_,
                               names_);
}

void Ledger::undo_unsaved(const std::set<Number>& requested) {
    Journal::Originals originals = journal_.abandon_save();
    std::vector<SavedAllocation> records;
    for (auto& [number, original] : originals.allocations) {
        const Allocation* now = find(number);
        // A job runs on its launch cores whether or not that can be noted.
        const bool stays =
            !requested.contains(number) &&
            ((now && now->terms.launch) ||
             (original && (!now || holds_the_same(original->holding, now->holding))));
        if (stays) {
            journal_.note(number, original ? &*original : nullptr);
            continue;
        }
        if (original && now && has_been_told_more(original->terms, now->terms)) {
            journal_.note(number, &*original);
            original->terms.warned = now->terms.warned;
            original->terms.expired = now->terms.expired;
        }
        if (original && now && now->terms.failed && !original->terms.failed) {
            journal_.note(number, &*original);
            original->terms.failed = true;
        }
        if (original)
            records.push_back({original->terms, original->resources(names_)});
        if (now)
            erase(number);
    }
    restore_all(records);
    for (const auto& [host, reason] : originals.drains)
        mark_drained(host, reason);
    for (auto& [number, request] : originals.requests)
        if (requests_.erase(number); request)
            requests_[number] = std::move(*request);
    for (const auto& [name, definition] : originals.blocks)
        blocks_.apply({name, definition});
    for (auto& [host, edits] : originals.properties)
        if (properties_.erase(host); !edits.empty())
            properties_[host] = std::move(edits);
    if (!originals.properties.empty())
        set_cluster(configuration_.cluster);
    std::set<Number> lacking;
    for (const auto& [location, number] : contested_)
        lacking.insert(number);
    make_good(lacking);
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
    journal_.note_new_number();
    return next_number_++;
}

const Allocation& Ledger::add(Allocation allocation) {
    journal_.note(allocation.terms.number, nullptr);
    return insert(std::move(allocation));
}

void Ledger::replace(Number number, Holding holding) {
    Allocation& allocation = allocations_.at(number);
    note(allocation);
    auto promise = allocation.promise
                       ? promise_after(*allocation.promise, allocation.holding, holding, names_)
                       : nullptr;
    make_good(short_of(exchange(allocation, std::move(holding), std::move(promise))));
}

void Ledger::amend(Terms terms) {
    Allocation& allocation = allocations_.at(terms.number);
    note(allocation);
    unindex(allocation);
    if (terms.free_at != allocation.terms.free_at) {
        calendar_.set_until(allocation.booking, terms.free_at);
        for (const BookingId loan : allocation.loan_bookings)
            calendar_.set_until(loan, terms.free_at);
    }
    allocation.terms = std::move(terms);
    index(allocation);
}

void Ledger::note_failure(Number number) {
    Allocation& allocation = allocations_.at(number);
    note(allocation);
    allocation.terms.failed = true;
}

void Ledger::await_steps(Number number) {
    Allocation& allocation = allocations_.at(number);
    alarms_.erase({alarm_of(allocation.terms), number});
    allocation.awaits_steps = true;
}

void Ledger::remove(Number number) {
    note(at(number));
    std::set<Number> lacking = short_of(at(number).holding);
    lacking.erase(number);
    erase(number);
    make_good(lacking);
}

void Ledger::save_request(Number number, std::optional<SavedRequest> request) {
    journal_.note_request(number, requests_);
    if (request)
        requests_[number] = std::move(*request);
    else
        requests_.erase(number);
}

void Ledger::change_block(const BlockChange& change) {
    journal_.note_block(change.name, blocks_);
    blocks_.apply(change);
}

void Ledger::note(const Allocation& allocation) {
    journal_.note(allocation.terms.number, &allocation);
}

/// The allocations that have a shortfall where something is about to come free.
std::set<Number> Ledger::short_of(const Holding& freed) const {
    std::set<Number> numbers;
    if (!contested_.empty())
        for (const Hold& hold : freed.holds())
            for (auto entry = contested_.lower_bound({hold.location, 0});
                 entry != contested_.end() && entry->first == hold.location; ++entry)
                numbers.insert(entry->second);
    return numbers;
}

/// Each looks for all that it was promised again, in what is free and what it holds already.
void Ledger::make_good(const std::set<Number>& numbers) {
    if (numbers.empty())
        return;
    Occupancy room = occupancy();
    for (const Number number : numbers) {
        Allocation& allocation = allocations_.at(number);
        const SavedMatches* promised = &allocation.promise->matches;
        room.give_back(allocation.holding.holds());
        Restored found = std::move(restore({&promised, 1}, names_, room).front());
        const bool gains = !found.promise || found.promise->missing != allocation.promise->missing;
        if (gains) {
            note(allocation);
            exchange(allocation, std::move(found.holding), std::move(found.promise));
        }
        const std::vector<Hold> holds = allocation.holding.holds();
        room.take(holds);
        if (gains)
            regained_.insert(regained_.end(), holds.begin(), holds.end());
    }
}

const Allocation& Ledger::insert(Allocation allocation) {
    const Number number = allocation.terms.number;
    Allocation& added = allocations_.emplace(number, std::move(allocation)).first->second;
    const BookingKind kind = added.terms.launch ? BookingKind::launch : BookingKind::allocation;
    added.booking =
        calendar_.book({kind, number, -never, added.terms.free_at, added.terms.first_cores},
                       added.holding.holds());
    book_loans(added);
    index(added);
    return added;
}

void Ledger::erase(Number number) {
    Allocation& allocation = allocations_.at(number);
    unindex(allocation);
    calendar_.cancel(allocation.booking);
    cancel_loans(allocation);
    allocations_.erase(number);
}

Holding Ledger::exchange(Allocation& allocation, Holding holding,
                         std::shared_ptr<const Promise> promise) {
    HoldingDifference changed = difference(allocation.holding, holding);
    unindex(allocation);
    allocation.holding = std::move(holding);
    allocation.promise = std::move(promise);
    calendar_.change(allocation.booking, changed.removed.holds(), changed.added.holds());
    if (changed.removed.lends() || changed.added.lends()) {
        cancel_loans(allocation);
        book_loans(allocation);
    }
    index(allocation);
    return std::move(changed.removed);
}

void Ledger::book_loans(Allocation& allocation) {
    const Terms& terms = allocation.terms;
    for (Loan& loan : allocation.holding.loans()) {
        allocation.loan_bookings.push_back(calendar_.book(
            {BookingKind::loan, terms.number, loan.due, terms.free_at, terms.first_cores},
            std::move(loan.holds)));
    }
}

void Ledger::cancel_loans(Allocation& allocation) {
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
    if (allocation.promise)
        for (const LocationId location : allocation.promise->contested)
            contested_.emplace(location, terms.number);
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
    if (allocation.promise)
        for (const LocationId location : allocation.promise->contested)
            contested_.erase({location, terms.number});
}

void Ledger::set_drained(const std::string& host, const std::optional<std::string>& reason) {
    journal_.note_drain(host, drains_);
    mark_drained(host, reason);
}

void Ledger::edit_properties(std::span<const std::string> hosts,
                             std::span<const std::string> edits) {
    for (const std::string& host : hosts) {
        journal_.note_properties(host, properties_);
        properties_[host] = overlaid(properties_[host], edits);
    }
    set_cluster(configuration_.cluster);
}

void Ledger::mark_drained(const std::string& host, const std::optional<std::string>& reason) {
    if (reason)
        drains_[host] = *reason;
    else
        drains_.erase(host);
    if (const std::optional<LocationId> location = cluster().find_host(host))
        calendar_.set_drained(*location, reason.has_value());
}

} // namespace allot::plugin
