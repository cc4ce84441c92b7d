#pragma once

#include "tools/process/descriptor.hpp"
#include "tools/process/task.hpp"

// What a Supervisor and its process say to each other.

namespace allot::process {

struct Order {
    enum class Kind : std::int32_t {
        start,
        signal,       ///< to the task's first process
        signal_group, ///< to the process group of a task that has its own session
        relay,        ///< as `signal`, unless the sender has signalled the supervisor too
        relay_to_group,
        terminate, ///< SIGTERM to all its processes, each of which is then waited for
        kill,
    };

    Kind kind = Kind::start;
    std::int32_t signal = 0;
};

struct ReceivedOrder {
    Order order;
    Task task;                     ///< for `start`
    std::vector<Descriptor> files; ///< owns the task's streams and channels
};

void send_order(int socket, Order order);
void send_task(int socket, const Task& task);
/// Nothing once the owner has gone.
std::optional<ReceivedOrder> receive_order(int socket);

void send_exit(int socket, const Exit& exit);
std::optional<Exit> receive_exit(int socket);

} // namespace allot::process
