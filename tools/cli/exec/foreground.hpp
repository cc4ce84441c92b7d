#pragma once

#include "tools/cli/exec/standard_input.hpp"
#include "tools/cli/submit/dispatcher_link.hpp"

#include <csignal>

namespace allot::cli {

/// Runs one task as if it were this process: with its streams, its signals and its exit code.
class ForegroundTask {
public:
    /// Takes over the signals. `server` is the value of --server. Throws Failure.
    explicit ForegroundTask(const std::string& server);

    /// Throws Failure if the task is refused, or cannot be run.
    int run(wire::Submit task);
    bool was_interrupted() const { return last_signal_ == SIGINT; }

private:
    void take(wire::Message& message);
    void pass_on(const signalfd_siginfo& signal);
    void print(const wire::Output& output);
    int conclude();

    process::Loop loop_;
    process::SignalWatch signals_;
    StandardInput input_;
    DispatcherLink dispatcher_;
    process::Alarm notice_;
    std::string why_waiting_;
    bool has_started_ = false;
    bool is_server_lost_ = false;
    int last_signal_ = 0;
    int write_error_ = 0;
    wire::Message last_ = wire::ServerLost{};
};

} // namespace allot::cli
