#pragma once

#include "plugin/queue/backfill.hpp"
#include "plugin/queue/forecast.hpp"
#include "plugin/queue/order.hpp"
#include "plugin/queue/plans.hpp"
#include "plugin/queue/searches.hpp"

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
        virtual void update_watcher(const PendingRequest& pending, const std::string& reason,
                                    Time start) = 0;

    protected:
        ~Decisions() = default;
    };

    WaitQueue(Ledger& ledger, const Settings& settings, Decisions& decisions, const Time& now,
              double longest_limit);

    /// Throws Refusal or InputError, and has then not taken the request.
    void submit(PendingRequest& pending);
    /// Fills an empty queue with requests that have waited before, the saved ones in their order of
    /// arrival. They keep their places and guarantees, and none is decided here.
    void readmit(std::vector<PendingRequest> all);
    /// What a dry run would be granted now.
    std::optional<Placement> try_now(PendingRequest& dry_run);
    void drop(Ticket ticket, const Refusal& refusal);
    static Refusal failed_dependency(Number awaited, bool succeeded);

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

    /// An allocation has given something back, or has changed in another way.
    void note_change(const Terms& terms);
    /// An allocation has ended, or a request that had a number will never become one.
    void note_end(Number number, bool succeeded);
    /// What could ever be had has changed.
    void reconsider();
    /// Forgets which tries have been in vain, so that every waiter gets another, and every
    /// guaranteed start another chance to come forward.
    void look_again();
    /// No guarantee may count on these any more.
    void note_unavailable(std::vector<Hold> holds);
    /// Nodes have joined or left, and all that is held keeps its ids.
    void set_cluster(std::shared_ptr<const Cluster> cluster);
    /// Empties the queue, and decides nothing.
    std::vector<PendingRequest> take_all();
    void set_parent(Parent* parent);

    /// Brings up to date what the ledger has of the requests that wait without their callers.
    void update_saved();
    double longest_limit() const { return order_->longest_limit(); }

    /// Brings the waiter's reason up to date.
    const WaitReason& reason_of(Ticket ticket);
    /// For people, with what the parent is doing about it.
    std::string describe_wait(Ticket ticket, const WaitReason& reason) const;
    /// Sends the waiter its reason, if it asked to be told.
    void tell_watcher(Ticket ticket);
    /// Guaranteed, or else estimated; `never` if it is not known.
    Time start_of(Ticket ticket);

    const Waiters& waiters() const { return waiters_; }
    PendingRequest* find(Ticket ticket) { return waiters_.find(ticket); }
    const Rules& rules() const { return rules_; }
    Guarantees& guarantees() { return guarantees_; }
    const Guarantees& guarantees() const { return guarantees_; }
    Placer& placer() { return placer_; }
    Planner& planner() { return planner_; }

private:
    void admit(PendingRequest& pending);
    void give_place(PendingRequest& pending);
    bool grant_if_possible(PendingRequest& pending);
    void grant(PendingRequest& pending, Placement placement);
    void add_waiter(PendingRequest& pending);
    void start_waiting(PendingRequest& pending);
    PendingRequest leave(Ticket ticket);
    void set_ordinary(const std::vector<Ticket>& tickets);

    Time next_promotion() const;
    void promote(PendingRequest& waiter);
    void take_in_changes();
    bool give_turn(PendingRequest& waiter, bool is_to_plan);
    void keep_waiting(PendingRequest& waiter, bool is_to_plan);
    void tell_parent(PendingRequest& waiter);
    void tell_watchers();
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
    Searches searches_;
    Forecast forecast_;
    Plans plans_;

    std::uint64_t arrivals_ = 0;
    Time passed_at_ = -never; ///< guaranteed starts up to this time have had a pass
};

} // namespace allot::plugin
