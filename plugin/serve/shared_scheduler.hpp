#pragma once

#include "plugin/growth/growth.hpp"
#include "plugin/schedule/options.hpp"
#include "plugin/serve/outbox.hpp"

#include <functional>

namespace allot::plugin {

using Lock = std::unique_lock<std::mutex>;

/// The scheduler behind one lock, with its clock and the way out for its decisions. The host's
/// calls and the background threads share it.
class SharedScheduler {
public:
    /// With a `saved` state, replies wait until their changes have been saved too.
    SharedScheduler(const InstanceOptions& options, const allot_host_t& host,
                    const std::optional<Snapshot>& saved);

    // These need no lock.
    Time now() const;
    /// If so, time moves only when the host says, and nobody sleeps until a deadline.
    bool has_hosts_clock() const { return host_.now != nullptr; }
    const ReplyDispatcher& dispatcher() const { return dispatcher_; }
    Configuration read_cluster();

    Lock lock() { return Lock(mutex_); }
    /// Takes the lock, and acts on the deadlines that have passed, so that no call sees a stale
    /// state. Throws Refusal after `stop`.
    Lock enter();
    /// Gives up the lock. PMIx is never called with it held, since its thread may be waiting for
    /// it.
    Messages leave(Lock& lock);

    // These need the lock.
    Scheduler& scheduler() { return scheduler_; }
    Growth& growth() { return growth_; }
    Outbox& outbox() { return outbox_; }
    /// `observer` is called on each `leave`, before the lock is given up.
    void observe(std::function<void()> observer) { observers_.push_back(std::move(observer)); }
    void stop() { is_stopped_ = true; }
    bool is_stopped() const { return is_stopped_; }

private:
    const std::string cluster_file_;
    const std::vector<Resource> pools_;
    const allot_host_t host_;
    const ReplyDispatcher dispatcher_;

    std::mutex mutex_;
    Outbox outbox_;
    Scheduler scheduler_;
    Growth growth_{scheduler_, outbox_};
    std::vector<std::function<void()>> observers_;
    bool is_stopped_ = false;
};

} // namespace allot::plugin
