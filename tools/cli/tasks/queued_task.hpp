#pragma once

#include "tools/cli/exec/step.hpp"
#include "tools/cli/tasks/channel.hpp"

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <string>

namespace allot::cli {

/// One task of an Executor, from its request until its processes have gone. Any thread may call.
class QueuedTask {
public:
    explicit QueuedTask(RunOrder order) : order_(std::move(order)) {}

    TaskNumber number() const { return order_.task; }

    /// The server's answer and the driver's cancellation race. Only the first call returns true.
    bool end_wait() { return is_waiting_.exchange(false); }

    /// Runs a rank on each of the slots, and returns when all their processes have gone.
    TaskOutcome run(const std::string& allocation, std::string_view slots,
                    const process::Words& environment, process::SupervisorPool& pool);

    /// SIGTERM, and SIGKILL after `grace`. A task that has yet to start is stopped when it does.
    void stop(std::chrono::milliseconds grace);
    /// Notes why a stop comes, or has come. The first reason counts.
    void explain(std::string_view reason);
    /// Empty unless a stop reached the task before its end.
    std::string why_stopped() const;

private:
    process::Exit wait_for(RunningStep& step);

    RunOrder order_;
    std::atomic<bool> is_waiting_ = true;
    mutable std::mutex mutex_;
    RunningStep* step_ = nullptr;
    std::optional<std::chrono::milliseconds> grace_;
    bool was_stopped_ = false;
    std::string reason_;
};

} // namespace allot::cli
