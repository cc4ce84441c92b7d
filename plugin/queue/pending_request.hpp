#pragma once

#include "attrs/request.hpp"
#include "plugin/config/queue.hpp"
#include "plugin/ledger/allocation.hpp"
#include "plugin/queue/demand.hpp"
#include "plugin/queue/wait_reason.hpp"

namespace allot::plugin {

/// Names one call until it is answered.
using Ticket = std::uint64_t;

/// A request's place in the order of service. The lowest goes first.
struct QueuePlace {
    std::int64_t minus_priority = 0;
    Time key = 0; ///< from the ServiceOrder
    std::uint64_t arrival = 0;

    /// Whether it goes first for a better reason than having come first.
    bool outranks(const QueuePlace& other) const {
        return std::pair(minus_priority, key) < std::pair(other.minus_priority, other.key);
    }
    auto operator<=>(const QueuePlace&) const = default;
};

inline constexpr QueuePlace before_all{std::numeric_limits<std::int64_t>::min()};

/// What the queue does with a waiter.
enum class Standing : std::uint8_t {
    ordinary,      ///< it may backfill, and gets a guarantee when its turn comes
    guaranteed,    ///< it has bookings on the calendar
    backfill_only, ///< no start can be planned for it, but it takes any chance
    // None of these is tried, or keeps any resource from others, until something changes.
    capped,      ///< its user must give something back first
    unavailable, ///< the end of every allocation would not be enough
    dependent,
    searching,
    unfit, ///< the cluster has changed since it was accepted, and cannot hold it
};

/// A request on its way to an answer.
struct PendingRequest {
    Ticket ticket = 0;
    Requester who;
    AllocRequest request;
    bool dry_run = false; ///< it is only asked what would happen

    /// The allocation that it changes or, once it has to wait, the one that it will become.
    Number number = 0;
    std::string secret;       ///< of that allocation, if it had to be chosen early
    bool is_answered = false; ///< its caller has had an answer, and expects no other
    uid_t payer = 0;          ///< whose caps it counts against
    bool may_know_secret = true;
    Time since = 0;
    std::set<Number> awaited; ///< the allocations that must still end first
    Ticket later_call = 0;    ///< if not 0, its caller has come back, and this call gets the answer

    // What its queue and its allocation make of the request.
    const Queue* queue = nullptr;
    double duration = 0;
    std::int64_t priority = 0;
    Time latest_start = never; ///< later, it would outlast the cluster
    std::optional<Jobspec> narrowed;
    Demand demand;

    QueuePlace place;
    Standing standing = Standing::ordinary;
    WaitReason reason;
    std::uint64_t reason_version = 0; ///< of the calendar, when the reason was worked out
    bool parent_knows = false;        ///< the parent has been told that it lacks resources
    Size claim;                       ///< while it is capped, what it will count against the caps
    /// What it had before a reload or a restart, until that can be given back to it.
    SavedPlan former;
    bool is_readmitted = false;

    // What searches have shown.
    bool is_hard = false;           ///< too hard to search for in line
    std::optional<Placement> known; ///< meets a hard request, though it may not be free
    bool awaits_search = false;
    int searches = 0;                   ///< in the background
    std::uint64_t searched_version = 0; ///< of the calendar, when the last of those began

    Ticket call() const { return later_call != 0 ? later_call : ticket; }
    Directive directive() const { return request.directive; }
    bool extends() const { return directive() == Directive::extend; }
    /// It outlasts a restart, if it has to wait.
    bool is_to_be_saved() const {
        return request.no_wait || (request.serial != 0 && directive() == Directive::create);
    }
    /// It has begun to wait, and outlasts a restart.
    bool is_saved() const { return !secret.empty(); }
    /// It asked for a begin time, and so is planned for whatever its place.
    bool is_advance() const { return request.begin > since; }
    const Jobspec* jobspec() const {
        return narrowed ? &*narrowed : request.jobspec ? &*request.jobspec : nullptr;
    }
    Time timeout_at() const { return request.timeout > 0 ? since + request.timeout : never; }
    /// Whether CPUs are threads, in a change to an allocation with these terms.
    bool counts_threads(const Terms& terms) const {
        return request.hwthreads.value_or(terms.hwthreads);
    }
};

} // namespace allot::plugin
