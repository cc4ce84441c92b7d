#pragma once

#include "tools/attach/resuming_connection.hpp"
#include "tools/cli/exec/foreground.hpp"
#include "tools/cli/exec/node_range.hpp"

namespace allot::cli {

/// How a program is told to save its state and end.
struct StopRequest {
    int signal = SIGUSR1;
    std::string file; ///< if given, it is made instead
};

/// `allot exec --resize`: runs a task on a range of nodes, and starts it again whenever those
/// change.
class Resizer {
public:
    /// `task` asks for a new allocation. Throws Failure.
    Resizer(ForegroundTask& foreground, const std::string& server, wire::Submit task,
            StopRequest stop);
    Resizer(const Resizer&) = delete;
    Resizer& operator=(const Resizer&) = delete;
    ~Resizer();

    /// As ForegroundTask::run, for the program's last run.
    int run();

private:
    using Clock = std::chrono::steady_clock;

    wire::Submit step(int restarts) const;
    bool is_to_restart(const wire::Finished& outcome);
    void note_start();
    void want_stop();
    void send_stop();
    void remove_stop_file() const;

    ForegroundTask& foreground_;
    const wire::Submit task_;
    const StopRequest stop_;
    NodeRange nodes_;
    process::Alarm stop_due_;
    std::optional<Clock::time_point> started_; ///< nothing between two runs
    std::optional<Clock::time_point> stop_sent_;
    bool wants_stop_ = false;
    int losses_ = 0; ///< since the program last saved its state
};

} // namespace allot::cli
