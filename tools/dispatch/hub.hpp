#pragma once

#include "tools/batch/system.hpp"
#include "tools/dispatch/roster.hpp"
#include "tools/events/loop_thread.hpp"

namespace allot::dispatch {

/// The thread that talks to workers, and the way in for other threads. By itself it runs no
/// command for anybody: its workers report their hardware, and are their nodes' signs of life.
///
/// Make it after blocking signals, and before a server::Server, which takes the next socket that
/// listens for its own.
class Hub final : public batch::Workers {
public:
    /// Throws InputError for a bad ALLOT_WORKER_TIMEOUT.
    explicit Hub(Warn warn);
    Hub(const Hub&) = delete;
    Hub& operator=(const Hub&) = delete;
    ~Hub() { stop(); }

    // For other threads.

    /// Dismisses the workers, and ends the thread.
    void stop();
    /// Runs `work` on the hub's thread, and waits for that.
    void call(const std::function<void()>& work) { thread_.call(work); }
    batch::NodeReports start(std::vector<batch::WorkerLaunch> launches,
                             const batch::WorkerOwner& owner,
                             const process::Interrupt* interrupt) override;
    void dismiss(const batch::Nodes& nodes) override;
    wire::Contact contact(bool for_other_hosts);

    // For its own thread.

    events::Loop& loop() { return loop_; }
    wire::Router& router() { return router_; }
    Roster& roster() { return *roster_; }
    const wire::Patience patience = wire::Patience::from_environment();
    /// Hears of every message and end, after the roster has.
    wire::Router::Callbacks listener;

private:
    const Warn warn_;
    events::Loop loop_;
    wire::Router router_;
    std::optional<Roster> roster_;
    events::LoopThread thread_;
};

/// As batch::discover_job, for a command that needs the workers no further.
std::optional<batch::BatchJob> look_at_job();

} // namespace allot::dispatch
