#pragma once

#include "plugin/ledger/history.hpp"
#include "plugin/schedule/listener.hpp"
#include "plugin/schedule/placer.hpp"
#include "plugin/schedule/secrets.hpp"

namespace allot::plugin {

/// Decides every request. It has no thread, clock or file: it is told the time, answers through
/// its listener, and leaves long work to be fetched.
class Scheduler {
public:
    /// With `journaled`, changes are kept for take_changes.
    Scheduler(std::shared_ptr<const Cluster> cluster, Settings settings, Listener& listener,
              Time now, const Snapshot& saved = {}, bool journaled = false);

    /// Acts on every deadline up to `now`. All other calls happen at the time last given here.
    void tick(Time now);
    Time now() const { return now_; }
    Time next_deadline() const;

    /// Each request is answered exactly once, now or later.
    void submit(PendingRequest&& pending);
    /// Answers a request that has not been submitted, and remembers why.
    void refuse(const PendingRequest& pending, pmix_status_t status, const std::string& reason);
    /// The same, for one of which only the name could be read.
    void refuse_unread(const PendingRequest& pending, const Refusal& refusal);
    void refuse_all_waiting(pmix_status_t status, const std::string& reason);

    /// No rank means the whole namespace.
    void depart(const std::string& nspace, std::optional<std::uint32_t> rank);
    void reserve(const std::string& nspace, LocationId host, const IdSet& cpuset);

    /// A long queue is looked through a slice at a time, so that callers get their turn between.
    bool has_backfill() const { return may_fit_more_ || cursor_.has_value(); }
    void backfill();

    bool has_search() const { return !to_search_.empty(); }
    /// Requires has_search(). Run it, then hand it to `finish`.
    BackgroundSearch take_search();
    void finish(BackgroundSearch search);

    void reload(std::shared_ptr<const Cluster> cluster);
    Changes take_changes() { return ledger_->take_changes(); }
    /// Goes back to what was saved, since what followed could not be.
    void roll_back(const Snapshot& saved);

    const Ledger& ledger() const { return *ledger_; }
    const Waiters& waiters() const { return waiters_; }
    const History& history() const { return history_; }
    std::map<Ticket, Time> forecast(Ticket last) { return placer_->forecast(last, now_); }

private:
    // directives.cpp: one for each directive, and who may use it. They throw Refusal or InputError.
    void create(PendingRequest& pending);
    void extend(PendingRequest& pending);
    void release(PendingRequest& pending);
    void reacquire(PendingRequest& pending);
    void cancel(PendingRequest& pending);
    void drain(PendingRequest& pending);
    const Allocation& allocation_for(PendingRequest& pending) const;
    const Allocation& allocation_by_id(PendingRequest& pending) const;
    const Allocation& only_allocation_of(const PendingRequest& pending) const;
    const Allocation& unexpired_allocation_for(PendingRequest& pending) const;
    std::vector<Ticket> waiters_named_by(const PendingRequest& pending) const;
    bool may_cancel(const PendingRequest& pending, const PendingRequest& waiter) const;
    bool is_operator(const PendingRequest& pending) const;

    // waiting.cpp: from a request's first try to its answer.
    void seek(PendingRequest& pending);
    void check_room_to_wait(const PendingRequest& pending) const;
    void retry(PendingRequest& pending);
    void keep_waiting(PendingRequest& pending, Outcome outcome);
    void drop(Ticket ticket, pmix_status_t status, const std::string& reason);
    template <class Step>
    void drop_if_refused(Ticket ticket, Step step);
    PendingRequest leave(Ticket ticket);
    void readmit_waiters();
    void settle();
    std::optional<Ticket> scan(Ticket after, std::size_t misses);
    void conclude(PendingRequest& pending, BackgroundSearch& search);

    // grants.cpp: how allocations begin and grow.
    void grant(PendingRequest& pending, Placement placement);
    const Allocation& open_allocation(PendingRequest& pending, Placement placement);
    void enlarge(const PendingRequest& pending, const Placement& placement);

    // endings.cpp: how they end, at a deadline or with their namespace.
    void end(Number number, const std::string& status);
    void drop_requests_on(Number number, std::string_view fate);
    void sound_alarm(const Allocation& allocation);

    // scheduler.cpp: a request's way in and its answer's way out; a new ledger.
    void accept(const PendingRequest& pending, const Allocation* allocation,
                const std::string& what);
    void refuse_as(std::string_view verb, const PendingRequest& pending, pmix_status_t status,
                   const std::string& reason);
    void log_decision(std::string_view verb, const PendingRequest& pending, std::string_view what);
    void adopt(Ledger ledger);

    const Settings settings_;
    Listener& listener_;
    Time now_;
    Waiters waiters_;
    History history_;
    Secrets secrets_;
    std::unique_ptr<Ledger> ledger_;
    std::unique_ptr<Placer> placer_;
    /// Namespaces that have an ephemeral allocation, and have not gone.
    std::set<std::string> present_;

    bool may_fit_more_ = false;    ///< something has come free since the waiters were last tried
    std::optional<Ticket> cursor_; ///< how far the pass in the background has come
    bool needs_another_pass_ = false;
    std::deque<Ticket> to_search_;
};

} // namespace allot::plugin
