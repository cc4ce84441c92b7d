#pragma once

#include "plugin/queue/retries.hpp"
#include "plugin/queue/searches.hpp"
#include "plugin/queue/wait_status.hpp"

namespace allot::plugin {

/// Takes a request for resources or time from its arrival to a decision. Each request that `submit`
/// takes is decided exactly once, at once or later.
class WaitQueue {
public:
    WaitQueue(Planning& planning, Retries& retries, WaitStatus& status, Decisions& decisions);

    /// Throws Refusal or InputError, and has then not taken the request.
    void submit(PendingRequest& pending);
    void drop(Ticket ticket, const Refusal& refusal);
    /// An allocation has ended, or a request that had a number will never become one.
    void note_end(Number number, bool succeeded);

    /// Empties the queue, and decides nothing.
    std::vector<PendingRequest> take_all();
    /// Fills an empty queue with requests that have waited before, the saved ones in their order of
    /// arrival. They keep their places and guarantees, and none is decided here.
    void readmit(std::vector<PendingRequest> all);

    /// Acts on what has changed, as far as a caller can be kept waiting for that.
    void settle();
    /// The rest is done a slice at a time, so that callers get their turn between.
    bool has_backfill() const { return backfill_.has_work() || ledger_.calendar().has_freed(); }
    void backfill();

    Time next_deadline() const;
    /// Requires that `next_deadline()` has come.
    void meet_deadline();

    bool has_search() const { return !searches_.empty(); }
    BackgroundSearch take_search() { return searches_.take(); }
    void finish(BackgroundSearch search);

private:
    bool grant_if_possible(PendingRequest& pending);
    void grant(PendingRequest& pending, Placement placement);
    void add_waiter(PendingRequest& pending);
    void start_waiting(PendingRequest& pending);
    PendingRequest leave(Ticket ticket);

    Time next_promotion() const;
    void promote(PendingRequest& waiter);
    bool give_turn(PendingRequest& waiter, bool is_to_plan);
    void keep_waiting(PendingRequest& waiter, bool is_to_plan);
    void tell_parent(PendingRequest& waiter);
    template <class Step>
    void drop_if_refused(Ticket ticket, Step step);

    Planning& planning_;
    Ledger& ledger_ = planning_.ledger;
    const Time& now_ = planning_.now;
    Waiters& waiters_ = planning_.waiters;
    Guarantees& guarantees_ = planning_.guarantees;
    Backfill& backfill_ = planning_.backfill;
    Retries& retries_;
    WaitStatus& status_;
    Decisions& decisions_;
    Searches searches_;
    const Backfill::Turn turn_ = std::bind_front(&WaitQueue::give_turn, this);
    Time passed_at_ = -never; ///< guaranteed starts up to this time have had a pass
};

} // namespace allot::plugin
