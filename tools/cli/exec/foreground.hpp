#pragma once

#include "tools/cli/exec/standard_input.hpp"
#include "tools/cli/submit/dispatcher_link.hpp"

#include <csignal>
#include <set>

namespace allot::cli {

/// Runs one task as if it were this process: with its streams, its signals and its exit code.
class ForegroundTask {
public:
    /// Takes over the signals. `server` is the value of --server. Throws Failure.
    explicit ForegroundTask(const std::string& server);

    /// Throws Failure if the task is refused, or cannot be run.
    int run(wire::Submit task) {
        run_to_end(std::move(task));
        return conclude();
    }
    bool was_interrupted() const { return last_signal_ == SIGINT; }

    // For running several in turn.

    /// Nothing if it was refused or withdrawn.
    std::optional<wire::Finished> run_to_end(wire::Submit task);
    /// The exit code of the last one. Throws as `run` does.
    int conclude();
    bool was_signalled() const { return last_signal_ != 0; }
    /// The running task is number 0.
    void send(const wire::Message& message) { dispatcher_.send(message); }
    /// Once these further ranks have started, they and the running task end and fail as one.
    wire::TaskId add_ranks(wire::Submit task);
    /// Between two tasks, runs the loop until `wake`. Throws Failure for a signal that ends it.
    void wait();
    void wake();
    events::Loop& loop() { return loop_; }
    /// Hears every message first.
    std::function<void(wire::Message&)> on_message;

private:
    void take(wire::Message& message);
    void note_start(wire::TaskId task);
    void note_end(wire::TaskId task, wire::Message& message);
    void send_to_all(int signal, bool to_group);
    void pass_on(const signalfd_siginfo& signal);
    void print(const wire::Output& output);

    events::Loop loop_;
    events::SignalWatch signals_;
    StandardInput input_;
    DispatcherLink dispatcher_;
    events::Alarm notice_;
    std::string why_waiting_;
    std::set<wire::TaskId> open_;
    std::set<wire::TaskId> started_; ///< among those
    wire::TaskId last_added_ = 0;
    bool is_server_lost_ = false;
    int last_signal_ = 0;
    int write_error_ = 0;
    wire::Message last_ = wire::ServerLost{};
};

} // namespace allot::cli
