#pragma once

#include "plugin/calendar/calendar.hpp"
#include "plugin/config/configuration.hpp"
#include "plugin/ledger/allocation.hpp"

#include <set>

namespace allot::plugin {

struct Usage {
    Size size;
    std::int64_t allocations = 0;
};

/// Who holds what. It keeps the calendar and its own indexes true, and makes no decisions.
class Ledger {
public:
    /// With `journaled` it notes every change, for take_changes.
    Ledger(Configuration configuration, const Snapshot& snapshot, bool journaled);

    /// A ledger of `snapshot` under `configuration`, with this one's unsaved changes and launch
    /// cores. Its calendar has no reservations.
    Ledger rebuilt(Configuration configuration, Snapshot snapshot) const;
    /// Leaves out launch cores.
    Snapshot snapshot() const;
    bool has_changes() const;
    Changes take_changes();

    const Configuration& configuration() const { return configuration_; }
    const Cluster& cluster() const { return *configuration_.cluster; }
    const std::shared_ptr<const Cluster>& shared_cluster() const { return configuration_.cluster; }
    /// Nodes have joined or left, and all that is held keeps its ids.
    void set_cluster(std::shared_ptr<const Cluster> cluster);
    const Occupancy& occupancy() const { return calendar_.held_now(); }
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

    Number take_number();
    /// These two require that the new holds are free.
    const Allocation& add(Allocation allocation);
    void replace(Number number, Holding holding);
    void amend(Terms terms);
    void await_steps(Number number);
    void remove(Number number);

    const std::map<Number, SavedRequest>& requests() const { return requests_; }
    /// No request means that it waits no more.
    void save_request(Number number, std::optional<SavedRequest> request);

    const Drains& drains() const { return drains_; }
    /// No reason means undrain.
    void set_drained(const std::string& host, const std::optional<std::string>& reason);

private:
    void book(Allocation& allocation);
    void unbook(Allocation& allocation);
    void index(const Allocation& allocation);
    void unindex(const Allocation& allocation);
    Record record_of(const Allocation& allocation) const;

    Configuration configuration_;
    Calendar calendar_;
    std::map<Number, Allocation> allocations_;
    Drains drains_;
    std::map<Number, SavedRequest> requests_;
    Number next_number_;

    std::set<std::pair<std::string, Number>> by_namespace_;
    std::map<uid_t, Usage> usage_;
    std::set<std::pair<std::string, Number>> by_name_;
    std::set<std::pair<std::string, Number>> launched_;
    std::set<std::pair<std::int64_t, Number>> preemptible_;
    std::set<Number> elastic_;
    std::set<std::pair<Time, Number>> alarms_;

    struct Journal {
        bool kept = false;
        bool numbered = false;
        std::set<Number> allocations;
        std::set<std::string> drains;
        std::set<Number> requests;
    } journal_;
};

} // namespace allot::plugin
