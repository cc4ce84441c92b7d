#pragma once

#include "plugin/calendar/calendar.hpp"
#include "plugin/config/configuration.hpp"
#include "plugin/ledger/journal.hpp"

#include <set>
#include <utility>

namespace allot::plugin {

struct Usage {
    Size size;
    std::int64_t allocations = 0;
};

/// Who holds what. It keeps the calendar and its own indexes true, and makes no decisions.
class Ledger {
public:
    /// With `journaled` it notes every change, so that they can be saved.
    Ledger(Configuration configuration, const Snapshot& snapshot, bool journaled);

    /// This ledger under another configuration. Its calendar has no reservations.
    Ledger rebuilt(Configuration configuration) const;
    /// It has no steps, receipts or history.
    Snapshot snapshot() const;

    bool has_changes() const { return journal_.has_changes(); }
    /// What has changed since the last save. Follow it with one of the next three.
    Changes begin_save();
    void confirm_save() { journal_.confirm_save(); }
    /// The changes stay, and will be part of the next save.
    void postpone_save() { journal_.postpone_save(); }
    /// Undoes what has not been saved. An expiry, or another ending that nobody asked for, stays
    /// unless the allocation is one of `requested`.
    void undo_unsaved(const std::set<Number>& requested);

    const Configuration& configuration() const { return configuration_; }
    const Cluster& cluster() const { return *configuration_.cluster; }
    const std::shared_ptr<const Cluster>& shared_cluster() const { return configuration_.cluster; }
    /// Nodes have joined or left, and all that is held keeps its ids.
    void set_cluster(std::shared_ptr<const Cluster> cluster);
    /// Whether the cluster has been set since the last call. The calendar then reports every host
    /// as freed.
    bool take_new_cluster() { return std::exchange(has_new_cluster_, false); }
    void set_expiration(Time expiration) { configuration_.expiration = expiration; }
    /// Nothing is granted on the host that would outlast this. Nothing stands for no departure.
    void set_departure(LocationId host, std::optional<Departure> departure);
    /// Its time limit, or before that the end of the cluster or of one of its nodes.
    Time end_of(const Allocation& allocation) const;
    const Occupancy& occupancy() const { return calendar_.held_now(); }
    ResourceNames& names() const { return names_; }
    const Calendar& calendar() const { return calendar_; }
    /// For the bookings of waiters. Those of allocations are the ledger's.
    Calendar& calendar() { return calendar_; }

    const std::map<Number, Allocation>& allocations() const { return allocations_; }
    const Allocation* find(Number number) const;
    const Allocation& at(Number number) const { return allocations_.at(number); }
    std::vector<const Allocation*> of_namespace(const std::string& nspace) const;
    /// Those of its allocations that hold its launch cores.
    std::vector<const Allocation*> launched(const std::string& nspace) const;
    Usage usage(uid_t uid) const;
    /// Oldest first.
    std::vector<const Allocation*> named(const std::string& name) const;
    /// Those that have not expired, by priority.
    const std::set<std::pair<std::int64_t, Number>>& preemptible() const { return preemptible_; }
    const std::set<Number>& elastic() const { return elastic_; }
    /// When each allocation is next to be warned, to expire or to end.
    const std::set<std::pair<Time, Number>>& alarms() const { return alarms_; }

    /// What shortfalls have been made good with since the last call. That happens as soon as it is
    /// free, whatever else has been planned for it.
    std::vector<Hold> take_regained() { return std::exchange(regained_, {}); }

    Number take_number();
    /// These two require that the new holds are free.
    const Allocation& add(Allocation allocation);
    void replace(Number number, Holding holding);
    void amend(Terms terms);
    void note_failure(Number number);
    void await_steps(Number number);
    void remove(Number number);

    const SavedRequests& requests() const { return requests_; }
    /// No request means that it waits no more.
    void save_request(Number number, std::optional<SavedRequest> request);

    const ResourceBlocks& blocks() const { return blocks_; }
    void change_block(const BlockChange& change);

    const Drains& drains() const { return drains_; }
    /// No reason means undrain.
    void set_drained(const std::string& host, const std::optional<std::string>& reason);

    /// `hosts` are spelled as the cluster does. No waiter may refer to the present cluster.
    void edit_properties(std::span<const std::string> hosts, std::span<const std::string> edits);

private:
    void restore_all(const std::vector<SavedAllocation>& records);
    void make_good(const std::set<Number>& numbers);
    std::set<Number> short_of(const Holding& freed) const;
    void restore_drains(const Drains& drains);
    void note(const Allocation& allocation);

    // These four neither note anything nor make anything good.
    const Allocation& insert(Allocation allocation);
    void erase(Number number);
    /// Returns the portions as they were.
    Holding exchange(Allocation& allocation, Holding holding,
                     std::shared_ptr<const Promise> promise);
    void mark_drained(const std::string& host, const std::optional<std::string>& reason);

    void book_loans(Allocation& allocation);
    void cancel_loans(Allocation& allocation);
    void index(const Allocation& allocation);
    void unindex(const Allocation& allocation);

    Configuration configuration_;
    Calendar calendar_;
    mutable ResourceNames names_;
    Journal journal_;
    std::map<Number, Allocation> allocations_;
    Drains drains_;
    SavedRequests requests_;
    ResourceBlocks blocks_;
    PropertyEdits properties_;
    PropertyOverlay overlay_;
    Number next_number_;
    bool has_new_cluster_ = false;

    std::set<std::pair<std::string, Number>> by_namespace_;
    std::map<uid_t, Usage> usage_;
    std::set<std::pair<std::string, Number>> by_name_;
    std::set<std::pair<std::string, Number>> launched_;
    std::set<std::pair<std::int64_t, Number>> preemptible_;
    std::set<Number> elastic_;
    std::set<std::pair<Time, Number>> alarms_;
    std::set<std::pair<LocationId, Number>> contested_; ///< where each has a shortfall
    std::vector<Hold> regained_;
    std::map<LocationId, BookingId> departures_;
};

} // namespace allot::plugin
