#pragma once

#include "tools/process/orders.hpp"

namespace allot::process {

/// A child process that runs one task at a time, and lets nothing that the task started outlive it.
/// It kills a task that passes its memory.
///
/// If its owner dies, even by SIGKILL, it kills the task and its descendants.
class Supervisor {
public:
    /// It keeps `held` open until then. So whoever is at the far end of such a socket learns of the
    /// owner's death only once the task has gone.
    explicit Supervisor(const std::vector<int>& held = {});
    Supervisor(const Supervisor&) = delete;
    Supervisor& operator=(const Supervisor&) = delete;
    /// Kills what still runs, and waits for that.
    ~Supervisor();

    /// Call wait() before starting the next.
    void start(const Task& task);
    /// Blocks until the task and all its descendants are gone.
    Exit wait();
    /// Becomes readable when wait() would not block.
    int descriptor() const { return socket_.get(); }
    /// Whether it could start a task. Only for one that is idle.
    bool is_alive() const;

    /// Does nothing if no task runs.
    void send(Order order) const { send_order(socket_.get(), order); }

private:
    Descriptor socket_;
    pid_t pid_ = 0;
};

} // namespace allot::process
