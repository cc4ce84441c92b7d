#pragma once

#include "tools/process/supervisor.hpp"
#include "tools/wire/messages.hpp"
#include "tools/worker/pipes.hpp"

#include <list>

namespace allot::worker {

/// A supervised program and its streams. It serves one rank, or for calls one rank after another.
class RankProcess {
public:
    struct Callbacks {
        std::function<void(const wire::Message&)> send;
        /// The program and all its descendants have gone, and the supervisor is free.
        std::function<void(RankProcess&, process::Exit)> on_exit;
        /// The program has finished a call, and waits for the next.
        std::function<void(RankProcess&, process::Exit)> on_return;
    };

    /// Sets the task's streams and starts it. Throws std::system_error.
    RankProcess(events::Loop& loop, std::unique_ptr<process::Supervisor> supervisor,
                process::Task task, const wire::RunOptions& options, wire::RankNumber rank,
                const Callbacks& callbacks);

    /// From now on its streams are this rank's.
    void serve(const wire::StartRanks& start, wire::RankNumber rank);
    /// Passes on what the rank has written so far. Later output belongs to none.
    void finish_serving();

    void take_input(const wire::Input& input);
    void resume();
    void send(process::Order order) const { supervisor_->send(order); }
    /// Only after `on_exit`.
    std::unique_ptr<process::Supervisor> take_supervisor() { return std::move(supervisor_); }

    bool is_new() const { return !has_returned_; }
    wire::TaskId task() const { return task_; }
    wire::RankNumber rank() const { return rank_; }

private:
    process::Descriptor add_output(wire::Stream stream);
    void forward(wire::Stream stream, std::string data);
    void pause(bool is_paused);
    void read_return();

    events::Loop& loop_;
    const Callbacks& callbacks_;
    const bool takes_calls_;
    std::unique_ptr<process::Supervisor> supervisor_;
    events::Watch exit_;
    std::list<OutputPipe> outputs_;
    std::optional<InputPipe> input_;
    std::optional<InputPipe> channel_;
    process::Descriptor returns_; ///< has the exit code and the use of each call that has ended
    std::optional<events::Watch> return_;
    double cpu_of_returned_ = 0;
    bool has_returned_ = false;
    wire::TaskId task_ = 0;
    wire::RankNumber rank_ = 0;
    std::size_t unacknowledged_ = 0;
};

/// Whether the program stays for further calls.
bool takes_calls(wire::Mode mode);

} // namespace allot::worker
