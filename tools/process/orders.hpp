#pragma once

#include "tools/process/descriptor.hpp"
#include "tools/process/task.hpp"

// What a Supervisor and its process say to each other.

namespace allot::process {

struct Order {
    enum class Kind : std::int64_t { start, signal, stop };

    Kind kind = Kind::start;
    std::int64_t value = 0; ///< the signal's number, or the grace period in milliseconds
};

struct ReceivedOrder {
    Order order;
    Task task;                     ///< for `start`
    std::vector<Descriptor> files; ///< owns the task's streams
};

void send_order(int socket, Order order);
void send_task(int socket, const Task& task);
/// Nothing once the owner has gone.
std::optional<ReceivedOrder> receive_order(int socket);

void send_exit(int socket, const Exit& exit);
std::optional<Exit> receive_exit(int socket);

} // namespace allot::process
