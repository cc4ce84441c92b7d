#pragma once

#include "plugin/schedule/allocation_requests.hpp"
#include "plugin/schedule/cluster_changes.hpp"
#include "plugin/schedule/saves.hpp"

namespace allot::plugin {

/// Takes every request to the part that decides it. It has no thread, clock or file: it is told the
/// time, answers through its listener, and leaves long work to be fetched.
class Scheduler {
public:
    /// With `journaled`, changes are kept for saving. Nothing is granted before the first tick.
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
    bool has_backfill() const { return queue_.has_backfill() || reclaimer_.is_behind(); }
    void backfill();
    /// Gives every waiter another try. That changes nothing unless a try was wrongly saved.
    void look_again() { retries_.look_again(); }

    void reload(Configuration configuration);
    /// It must outlast every call that could reach it.
    void set_node_provider(NodeProvider& provider);

    const Settings& settings() const { return settings_; }
    const Ledger& ledger() const { return ledger_; }
    const JobSteps& steps() const { return steps_; }
    const Waiters& waiters() const { return planning_.waiters; }
    const History& history() const { return reporter_.history(); }
    const Rules& rules() const { return planning_.rules; }
    /// For searches in the background.
    WaitQueue& queue() { return queue_; }
    WaitStatus& wait_status() { return wait_status_; }
    Elastic& elastic() { return elastic_; }
    ClusterChanges& cluster_changes() { return cluster_changes_; }
    Saves& saves() { return saves_; }
    /// For answering a request that has not been submitted.
    Reporter& reporter() { return reporter_; }

private:
    void dispatch(PendingRequest& pending);
    void change_block(const PendingRequest& pending);

    const Settings settings_;
    Time now_;
    Ledger ledger_;
    JobSteps steps_;
    Reporter reporter_;
    Grants grants_{ledger_, settings_, steps_, reporter_, now_};
    Planning planning_;
    Retries retries_{planning_};
    WaitStatus wait_status_{planning_, grants_};
    WaitQueue queue_{planning_, retries_, wait_status_, grants_};
    Access access_{ledger_, planning_.waiters, settings_};
    Endings endings_{planning_, steps_, queue_, retries_, access_, reporter_};
    StepRequests step_requests_{ledger_, steps_, access_, endings_, reporter_, now_};
    Elastic elastic_{planning_, endings_, reporter_};
    Reclaimer reclaimer_{planning_, queue_, elastic_, endings_};
    AllocationRequests allocation_requests_{planning_,      queue_,   access_,    endings_,
                                            step_requests_, elastic_, reclaimer_, reporter_};
    ClusterChanges cluster_changes_{planning_, queue_,   retries_, grants_,
                                    access_,   endings_, reporter_};
    Resumptions resumptions_;
    Recovery recovery_{planning_, queue_, grants_, endings_, reclaimer_, resumptions_, reporter_};
    Saves saves_{planning_, queue_, steps_, reporter_, recovery_};
};

} // namespace allot::plugin
