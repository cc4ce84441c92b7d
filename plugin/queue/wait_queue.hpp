#pragma once

#include "plugin/queue/backfill.hpp"
#include "plugin/queue/diagnosis.hpp"
#include "plugin/queue/forecast.hpp"
#include "plugin/queue/order.hpp"

#include <deque>

namespace allot::plugin {

/// Takes a request for resources or time from its arrival to a decision. Each request that `submit`
/// takes is decided exactly once, at once or later.
class WaitQueue {
public:
    /// Where decisions go. None of these may call the queue's changing functions.
    class Decisions {
    public:
        virtual void grant(PendingRequest& pending, Placement placement) = 0;
        virtual void refuse(PendingRequest& pending, const Refusal& refusal) = 0;
        virtual void begins_to_wait(PendingRequest& pending) = 0;
        /// Its reason or its guaranteed start is new. Only for a request that asked to be told.
        virtual void update_watcher(const PendingRequest& pending, Time start) = 0;

    protected:
        ~Decisions() = default;
    };

    /// A refusal because the search reached its work limit.
    struct Undecided : Refusal {
        explicit Undecided(const std::string& reason) : Refusal(PMIX_ERR_TIMEOUT, reason) {}
    };

    WaitQueue(Ledger& ledger, const Settings& settings, Decisions& decisions, const Time& now);

    /// Throws Refusal or InputError, and has then not taken the request.
    void submit(PendingRequest& pending);
    /// The same for one that has waited before, which keeps its place.
    void readmit(PendingRequest& pending);
    /// What a dry run would be granted now.
    std::optional<Placement> try_now(PendingRequest& dry_run);
    void drop(Ticket ticket, const Refusal& refusal);
    static Refusal failed_dependency(Number awaited);

    /// Acts on what has changed, as far as a caller can be kept waiting for that.
    void settle();
    /// The rest is done a slice at a time, so that callers get their turn between.
    bool has_backfill() const;
    void backfill();

    Time next_deadline() const;
    /// Requires that `next_deadline()` has come.
    void meet_deadline();

    bool has_search() const { return !to_search_.empty(); }
    BackgroundSearch take_search();
    void finish(BackgroundSearch search);

    /// An allocation has given something back, or has changed in another way.
    void note_change(const Terms& terms);
    /// An allocation has ended, or a request that had a number will never become one.
    void note_end(Number number, bool was_released);
    /// What could ever be had has changed.
    void reconsider();
    /// Must come before the cluster changes, and `reconsider` after. With `all`, or else only where
    /// the start is unknown.
    void withdraw_guarantees(bool all);
    /// Empties the queue, and decides nothing.
    std::vector<PendingRequest> take_all();
    void set_parent(Parent* parent) { parent_ = parent; }

    /// Brings the waiter's reason up to date.
    const WaitReason& reason_of(Ticket ticket);
    /// Guaranteed, or else estimated; `never` if it is not known.
    Time start_of(Ticket ticket);

    const Waiters& waiters() const { return waiters_; }
    PendingRequest* find(Ticket ticket) { return waiters_.find(ticket); }
    const Rules& rules() const { return rules_; }
    Parent* parent() const { return parent_; }
    Guarantees& guarantees() { return guarantees_; }
    const Guarantees& guarantees() const { return guarantees_; }
    Placer& placer() { return placer_; }
    Planner& planner() { return planner_; }

private:
    /// How much more a pass through the waiters may do before it stops.
    struct Budget {
        std::size_t misses = 0;
        std::size_t turns = 0;
        std::uint64_t until_work = 0;
    };

    void admit(PendingRequest& pending);
    bool grant_if_possible(PendingRequest& pending);
    void grant(PendingRequest& pending, Placement placement);
    void start_waiting(PendingRequest& pending);
    void check_room_to_wait(const PendingRequest& pending) const;
    PendingRequest leave(Ticket ticket);
    void set_ordinary(const std::vector<Ticket>& tickets);

    Time next_promotion() const;
    void promote(PendingRequest& waiter);
    bool take_in_changes();
    std::optional<Place> pass(Place after, Budget& budget);
    void plan_vacancies();
    bool give_turn(PendingRequest& waiter, bool is_to_plan);
    void keep_waiting(PendingRequest& waiter, bool is_to_plan);
    void tell_parent(PendingRequest& waiter);
    void tell_watchers();
    void search_for(PendingRequest& waiter);
    void conclude(PendingRequest& waiter, BackgroundSearch& search);
    template <class Step>
    void drop_if_refused(Ticket ticket, Step step);

    Ledger& ledger_;
    const Settings& settings_;
    Decisions& decisions_;
    const Time& now_;
    const std::unique_ptr<Order> order_;
    Parent* parent_ = nullptr;
    Waiters waiters_;
    Rules rules_;
    Placer placer_;
    Guarantees guarantees_;
    Planner planner_;
    Backfill backfill_;
    Diagnosis diagnosis_;
    Forecast forecast_;

    std::uint64_t arrivals_ = 0;
    bool needs_pass_ = false;     ///< from the first waiter on
    std::optional<Place> cursor_; ///< how far the pass in the background has come
    bool needs_another_pass_ = false;
    Time passed_at_ = -never; ///< guaranteed starts up to this time have had a pass
    std::deque<Ticket> to_search_;
};

} // namespace allot::plugin
