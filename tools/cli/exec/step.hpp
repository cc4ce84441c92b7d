#pragma once

#include "tools/cli/exec/launcher.hpp"
#include "tools/process/supervisor.hpp"
#include "tools/ranks/rank.hpp"

#include <functional>
#include <mutex>
#include <thread>

namespace allot::cli {

/// The processes of one job step. Many may run at once, and no signal handler or SIGCHLD is used.
class RunningStep {
public:
    /// Starts the ranks. Throws InputError if the launcher cannot run them.
    RunningStep(const StepSpec& spec, process::SupervisorPool& pool);
    RunningStep(const RunningStep&) = delete;
    RunningStep& operator=(const RunningStep&) = delete;
    /// Kills what still runs, and waits for that.
    ~RunningStep();

    /// Blocks until all ranks and their descendants are gone. The first rank to fail ends the
    /// others, which might wait for it for ever, and its exit is the step's. `on_end` hears of
    /// ranks that end while others run on.
    process::Exit wait(const std::function<void(const IdSet& ranks)>& on_end = {});

    // Any thread may call these.

    void signal(int number);
    /// SIGTERM, and SIGKILL after `grace`.
    void stop(std::chrono::milliseconds grace);
    /// The same for some ranks, whose end is then no failure. A launcher can only end them all.
    void stop(std::chrono::milliseconds grace, const IdSet& ranks);

private:
    /// A rank, or the launcher of them all.
    struct Member {
        std::unique_ptr<process::Supervisor> supervisor; ///< null once it has ended
        bool is_dismissed = false;
    };

    void start(const process::Task& task);
    void fork_ranks(const StepSpec& spec);
    std::vector<std::size_t> await_ends();
    void stop_members(std::chrono::milliseconds grace);

    process::SupervisorPool& pool_;
    std::mutex mutex_;
    std::vector<Member> members_;
    bool is_forked_;
    std::function<bool()> terminate_ranks_;
    std::vector<std::jthread> stoppers_; ///< which call it, since stop() must not block
};

} // namespace allot::cli
