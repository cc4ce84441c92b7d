#pragma once

#include "plugin/ledger/allocation.hpp"

#include <set>

namespace allot::plugin {

/// The order in which allocations are expected to end. Of those with no limit, the oldest first.
struct Ending {
    Time at = never;
    Time start = 0;
    Number number = 0;

    static Ending of(const Terms& terms) { return {terms.free_at, terms.start, terms.number}; }
    auto operator<=>(const Ending&) const = default;
};

struct Usage {
    Size size;
    std::int64_t allocations = 0;
};

/// Cores that a launcher uses outside any allocation.
struct Reservation {
    std::string host;
    IdSet cpuset;
    std::vector<Hold> holds;
};

/// Who holds what. It keeps the occupancy and its indexes true, and makes no decisions.
class Ledger {
public:
    /// With `journaled` it notes every change, for take_changes.
    Ledger(std::shared_ptr<const Cluster> cluster, const Snapshot& snapshot, bool journaled);

    /// A ledger of `snapshot` on `cluster`, with this one's reservations and unsaved changes.
    Ledger rebuilt(std::shared_ptr<const Cluster> cluster, const Snapshot& snapshot) const;
    Snapshot snapshot() const;
    bool has_changes() const;
    Changes take_changes();

    const Cluster& cluster() const { return *cluster_; }
    const std::shared_ptr<const Cluster>& shared_cluster() const { return cluster_; }
    const Occupancy& occupancy() const { return occupancy_; }
    /// For trials, which must leave it as they found it.
    Occupancy& occupancy() { return occupancy_; }

    const std::map<Number, Allocation>& allocations() const { return allocations_; }
    const Allocation* find(Number number) const;
    const Allocation& at(Number number) const { return allocations_.at(number); }
    std::vector<const Allocation*> of_namespace(const std::string& nspace) const;
    Usage usage(uid_t uid) const;
    const std::set<Ending>& endings() const { return endings_; }
    const std::set<Number>& lenders() const { return lenders_; }
    /// When each allocation is next to be warned, to expire or to end.
    const std::set<std::pair<Time, Number>>& alarms() const { return alarms_; }

    Number take_number();
    /// These two require that the new holds are free.
    const Allocation& add(Allocation allocation);
    void replace(Number number, Holding holding);
    void amend(Terms terms);
    void remove(Number number);

    const Drains& drains() const { return drains_; }
    /// No reason means undrain.
    void set_drained(const std::string& host, const std::optional<std::string>& reason);

    const std::multimap<std::string, Reservation>& reservations() const { return reservations_; }
    /// Takes those of the cores with a CPU in `cpuset` that are free.
    void reserve(const std::string& nspace, LocationId host, const IdSet& cpuset);
    /// Returns whether the namespace had any.
    bool unreserve(const std::string& nspace);

private:
    void index(const Allocation& allocation);
    void unindex(const Allocation& allocation);
    Record record_of(const Allocation& allocation) const;

    std::shared_ptr<const Cluster> cluster_;
    Occupancy occupancy_;
    std::map<Number, Allocation> allocations_;
    Drains drains_;
    std::multimap<std::string, Reservation> reservations_;
    Number next_number_;

    std::set<std::pair<std::string, Number>> by_namespace_;
    std::map<uid_t, Usage> usage_;
    std::set<Ending> endings_;
    std::set<Number> lenders_;
    std::set<std::pair<Time, Number>> alarms_;

    struct Journal {
        bool kept = false;
        bool numbered = false;
        std::set<Number> allocations;
        std::set<std::string> drains;
    } journal_;
};

} // namespace allot::plugin
