#pragma once

#include "tools/events/loop.hpp"
#include "tools/wire/messages.hpp"

// The messages between Python's Executor and `allot tasks`, which spare the package a binding of
// ZeroMQ. Each is a line of JSON, and then parts of any bytes, whose lengths are in its member
// "sizes". python/allot/_backend.py is the other end.

namespace allot::cli {

/// Changes whenever the messages do.
inline constexpr std::int64_t task_protocol = 3;

/// A task, and what its driver wants done with it.
struct RunOrder {
    wire::Submit task;
    bool captures = false; ///< its output and errors go to the driver
    std::string output;    ///< or to this file
    std::int64_t retries = 0;
    std::string identity; ///< by which a journal knows it
};

/// The stream socket to the driver, which is standard input.
class TaskChannel {
public:
    struct Callbacks {
        std::function<void(RunOrder)> on_run;
        std::function<void(const wire::Message&)> on_order; ///< Withdraw or Input
        std::function<void()> on_hang_up;
    };

    TaskChannel(events::Loop& loop, Callbacks callbacks);
    TaskChannel(const TaskChannel&) = delete;
    TaskChannel& operator=(const TaskChannel&) = delete;
    ~TaskChannel() { flush(); }

    void send_ready();
    /// The server or the journal has failed. The tasks that have no outcome will get none.
    void send_failed(std::string_view reason, bool is_journal = false);
    /// Withdrawn, Refused, Started, Output, InputWanted or Finished.
    void send(wire::Message& news);
    /// An earlier run has done the task. `record` is its JSON.
    void send_done_before(wire::TaskId task, std::string_view record);

private:
    void receive();
    void queue(std::string header, std::string_view part = {});
    void flush();

    const Callbacks callbacks_;
    events::Watch readable_;
    events::Alarm flush_; ///< so that the driver is woken once for many messages
    std::string received_;
    std::string unsent_;
};

} // namespace allot::cli
