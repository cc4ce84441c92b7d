#pragma once

#include "attrs/info.hpp"
#include "tools/process/environment.hpp"
#include "tools/process/task.hpp"

#include <nlohmann/json_fwd.hpp>
#include <unistd.h>

#include <cstdint>
#include <initializer_list>
#include <iostream>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

// The messages between Python's Executor and `allot tasks`. Each is a line of JSON, and then parts
// of any bytes, whose lengths are in its member "sizes". python/allot/_backend.py is the other end.

namespace allot::cli {

/// Changes whenever the messages do.
inline constexpr std::int64_t task_protocol = 1;

using TaskNumber = std::int64_t;

/// Answered with "withdrawn", with "refused", or with "started" and later "ended".
struct RunOrder {
    TaskNumber task = 0;
    InfoArray attributes;
    process::Words launcher;
    process::Words command;
    process::Words variables; ///< "NAME=value", beside the executor's environment
    std::string directory;
    std::string input;
    bool captures_output = false;
    bool captures_error = false;
};

/// Has no effect on a task that has started.
struct CancelOrder {
    TaskNumber task = 0;
};

struct TaskOutcome {
    process::Exit exit;
    std::string stopped; ///< why allot ended it, if it did
    std::string output;
    std::string error;
};

/// The stream socket to the driver, which is standard input. One thread receives, and any may send.
class TaskChannel {
public:
    /// Nothing once the driver has hung up, or has died.
    std::optional<std::variant<RunOrder, CancelOrder>> receive();
    /// Makes `receive` return, from any thread.
    void stop_receiving() const;

    void send_ready();
    /// There is no server, or no longer one. The tasks that have no outcome will get none.
    void send_failed(std::string_view reason);
    void send_withdrawn(TaskNumber task);
    /// `reason` is the answer to the status query.
    void send_refused(TaskNumber task, pmix_status_t status, std::string_view reason);
    void send_started(TaskNumber task);
    void send_ended(TaskNumber task, const TaskOutcome& outcome);

private:
    void send(nlohmann::json header, std::initializer_list<std::string_view> parts = {});

    std::istream& input_ = std::cin;
    int socket_ = STDIN_FILENO;
    std::mutex sending_;
};

} // namespace allot::cli
