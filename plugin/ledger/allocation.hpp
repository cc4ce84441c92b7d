#pragma once

#include "attrs/request.hpp"
#include "plugin/calendar/booking.hpp"
#include "plugin/holding/holding.hpp"
#include "plugin/ledger/promise.hpp"

#include <sys/types.h>

namespace allot::plugin {

struct Requester {
    std::string nspace;
    std::uint32_t rank = 0;
    uid_t uid = 0;

    /// A namespace's name alone could be claimed again by another user.
    bool is_same_job(const Requester& other) const {
        return nspace == other.nspace && uid == other.uid;
    }
    bool operator==(const Requester&) const = default;
};

/// All about an allocation but its resources.
struct Terms {
    Number number = 0;
    std::string secret; ///< the id's suffix
    std::string name;   ///< its PMIX_ALLOC_REQ_ID
    std::string queue;
    Requester owner;
    bool hwthreads = false;
    bool ephemeral = false;
    bool outlasts_steps = false; ///< if ephemeral, it ends only once no job step runs on it
    bool shared = false;         ///< its user's other namespaces may use and change it
    bool launch = false;         ///< the cores that a job was launched on

    std::int64_t priority = 0;
    bool preemptible = false;
    bool preempted = false; ///< it expires early, for a request of higher priority
    /// If it is elastic, the jobspec with its range of nodes, as JSON.
    std::string elastic;

    Time start = 0;
    Time end = never;
    Time free_at = never; ///< when the grace period is over too
    double warning = 0;   ///< seconds before `end`; 0 is none
    bool warned = false;
    bool expired = false;

    bool failed = false; ///< a job step on it has failed, been stopped, or lost its runner
    Amount first_cores =
        0; ///< that it began with, which fix its turn among those that end together

    bool operator==(const Terms&) const = default;
};

inline std::string_view why_expired(const Terms& terms) {
    return terms.preempted ? "was preempted" : "reached its time limit";
}

struct Allocation {
    Terms terms;
    Holding holding;
    std::shared_ptr<const Promise> promise; ///< null if the holding is just what was granted
    BookingId booking = 0;
    std::vector<BookingId> loan_bookings;
    bool awaits_steps = false; ///< it is over, and ends as soon as its processes have gone

    /// As they are saved.
    SavedMatches resources(ResourceNames& names) const {
        return promise ? promise->matches : names.name(holding);
    }
    /// What it was granted but does not have, in words. Empty if it has everything.
    std::string shortfall(const Cluster& cluster) const {
        return promise ? describe(cluster, promise->missing) : "";
    }
};

/// An allocation as it is saved.
struct SavedAllocation {
    Terms terms;
    SavedMatches resources;

    bool operator==(const SavedAllocation&) const = default;
};

/// What the queue has promised a waiter, in terms that outlast a reload and a restart.
struct SavedPlan {
    bool is_overdue = false;  ///< no later request of its priority may go before it
    std::uint64_t serial = 0; ///< of its guarantee, or 0 if it has none
    Moment from;              ///< `eventually` if it gathers
    Time until = never;
    bool has_new_tie = false;
    SavedMatches resources;               ///< those reserved for it
    std::vector<std::string> gathered_on; ///< the hosts where others have been kept out so far

    bool operator==(const SavedPlan&) const = default;
};

/// A request that waits on without its caller, or whose caller will be back after a restart.
struct SavedRequest {
    Number number = 0;
    std::string secret; ///< of the allocation that it will become
    Requester who;
    Time since = 0;
    AllocRequest request; ///< its `after` has only the allocations that it still waits for
    SavedPlan plan;

    bool operator==(const SavedRequest&) const = default;
};

using SavedRequests = std::map<Number, SavedRequest>;

/// Why each drained host was, by its name.
using Drains = std::map<std::string, std::string>;

} // namespace allot::plugin
