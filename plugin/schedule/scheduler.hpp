#pragma once

#include "plugin/schedule/grants.hpp"
#include "plugin/schedule/reclaimer.hpp"
#include "plugin/schedule/resumptions.hpp"
#include "plugin/schedule/step_requests.hpp"

namespace allot::plugin {

/// Takes every request to the part that decides it. It has no thread, clock or file: it is told the
/// time, answers through its listener, and leaves long work to be fetched.
class Scheduler {
public:
    /// With `journaled`, changes are kept for begin_save. Nothing is granted before the first tick.
    Scheduler(Configuration configuration, Settings settings, Listener& listener, Time now,
              const Snapshot& saved = {}, bool journaled = false);

    /// Acts on every deadline up to `now`. All other calls happen at the time last given here.
    void tick(Time now);
    Time now() const { return now_; }
    Time next_deadline() const;

    /// Each request is answered exactly once, now or later.
    void submit(PendingRequest&& pending);
    void refuse_waiting(Ticket ticket, pmix_status_t status, const std::string& reason);
    void refuse_all_waiting(pmix_status_t status, const std::string& reason);

    /// No rank means the whole namespace.
    void depart(const std::string& nspace, std::optional<std::uint32_t> rank);
    /// Makes the cores with a CPU in `cpuset` launch cores of the job, as far as they are free.
    void reserve(const Requester& job, LocationId host, const IdSet& cpuset);

    /// A long queue is looked through a slice at a time, so that callers get their turn between.
    bool has_backfill() const { return queue_.has_backfill() || has_to_reclaim(); }
    void backfill();

    void reload(Configuration configuration);
    // These five are as the ledger's, and take in guarantees, job steps, receipts and the history.
    bool has_changes() const;
    Changes begin_save();
    void confirm_save();
    void postpone_save();
    void undo_unsaved(const std::set<Number>& requested);

    using Departures = std::vector<std::pair<LocationId, std::optional<Departure>>>;
    /// In both of these, all that is held must keep its ids on the new cluster.
    void join(std::shared_ptr<const Cluster> grown, const Departures& departures);
    void leave(std::shared_ptr<const Cluster> shrunk, std::span<const LocationId> hosts,
               const std::string& reason);
    void set_departures(const Departures& departures);
    /// Moves the cluster's own end. Waiters that can no longer end by then are refused.
    void set_expiration(Time expiration);

    const Settings& settings() const { return settings_; }
    const Ledger& ledger() const { return ledger_; }
    const JobSteps& steps() const { return steps_; }
    const Waiters& waiters() const { return queue_.waiters(); }
    const History& history() const { return reporter_.history(); }
    /// For a waiter's reason and start, for searches in the background, and for the parent.
    WaitQueue& queue() { return queue_; }
    Elastic& elastic() { return elastic_; }
    /// For answering a request that has not been submitted.
    Reporter& reporter() { return reporter_; }

private:
    void dispatch(PendingRequest& pending);
    void create(PendingRequest& pending);
    void extend(PendingRequest& pending);
    void set_range(const PendingRequest& pending, Terms terms);
    void release(PendingRequest& pending);
    bool release_launch_cores(PendingRequest& pending);
    void cancel(PendingRequest& pending);
    void drain(PendingRequest& pending);
    void set_properties(PendingRequest& pending);
    void change_block(const PendingRequest& pending);
    void find_awaited(PendingRequest& pending) const;

    bool has_to_reclaim() const;
    void log_shortfalls();
    void check_still_waits(PendingRequest& pending, const std::set<Number>& waiting) const;
    void adopt(std::vector<PendingRequest> waiting);
    template <class Step>
    void or_refuse(PendingRequest& pending, Step step);

    const Settings settings_;
    Time now_;
    Ledger ledger_;
    JobSteps steps_;
    Reporter reporter_;
    Grants grants_;
    WaitQueue queue_;
    Access access_;
    Endings endings_;
    StepRequests step_requests_;
    Elastic elastic_;
    Reclaimer reclaimer_;
    Resumptions resumptions_;

    std::uint64_t reclaimed_at_ = 0; ///< the calendar's version
    Ticket last_own_ticket_;         ///< for saved requests, which have no caller
    History::Serial history_saved_;  ///< entries before this are in the state file
    History::Serial history_saving_ = history_saved_;
};

} // namespace allot::plugin
