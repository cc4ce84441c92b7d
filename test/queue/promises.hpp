#pragma once

#include "test/queue/books.hpp"

#include <map>
#include <vector>

namespace allot::referee {

/// For each waiter that the scheduler says has a guarantee, by ticket: its start, or `never` if it
/// gathers what comes free.
using Guarantees = std::map<Id, Time>;

/// Holds the scheduler to the promises of docs/queue.md. Faults go to the books.
class Promises {
public:
    explicit Promises(Books& books) : books_(books) {}

    /// Call it before the books hear of the grant.
    void note_grant(const Request& request, const Use& held);
    /// The guarantees of waiters that could use these nodes may be lost.
    void note_drain(Nodes nodes) { drained_ |= nodes; }
    /// So may that of an extension whose allocation changes.
    void note_change(Id number) { changed_.push_back(number); }
    void note_preemption(Id number) { preempted_.emplace_back(number, books_.jobs().at(number)); }

    /// Call it whenever the scheduler has nothing left to do.
    void audit(const Guarantees& guarantees);

private:
    bool is_excused(const Request& waiter) const;
    void check_is_kept(const Request& waiter);
    void check_has_its_guarantee(const Request& waiter);
    void check_is_earliest(const Request& waiter);
    void check_could_not_start(const Request& waiter);
    void check_could_not_reacquire(const Request& waiter);
    void check_preemption(const Request& waiter);

    bool may_be_capped(const Request& waiter) const;
    Use closed_to(const Request& waiter) const;
    std::vector<const Request*> rivals_of(const Request& waiter) const;
    bool fits_beside_any_plans(const Request& waiter, std::vector<const Request*> rivals,
                               Nodes open) const;
    bool leaves_room_for(const Request& waiter, const Request& rival) const;

    Books& books_;
    Guarantees promised_; ///< at the last audit
    Guarantees guarantees_;
    Id last_ticket_ = 0;

    // Since the last audit.
    std::vector<Request> granted_;
    std::map<Id, Id> overtaken_; ///< a waiter that gathers, and who took one of its nodes
    std::vector<Id> changed_;
    std::vector<std::pair<Id, Job>> preempted_;
    Nodes drained_;
};

} // namespace allot::referee
