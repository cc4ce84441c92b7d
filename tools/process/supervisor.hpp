#pragma once

#include "tools/process/descriptor.hpp"
#include "tools/process/task.hpp"

#include <memory>
#include <mutex>

namespace allot::process {

/// A child process that runs one task at a time, and lets nothing that the task started outlive it.
///
/// If its owner dies, even by SIGKILL, it kills the task and its descendants. Until they are gone
/// it keeps open the TCP connections that the owner had when it was made, so a PMIx server frees
/// the owner's resources only then. Make it after connecting.
class Supervisor {
public:
    /// `held` are further descriptors to keep open in that way.
    explicit Supervisor(const std::vector<int>& held = {});
    Supervisor(const Supervisor&) = delete;
    Supervisor& operator=(const Supervisor&) = delete;
    /// Kills what still runs, and waits for that.
    ~Supervisor();

    /// The task runs in the owner's process group. Call wait() before starting the next.
    void start(const Task& task);
    /// Blocks until the task and all its descendants are gone.
    Exit wait();
    /// Becomes readable when wait() would not block.
    int descriptor() const { return socket_.get(); }
    /// False once the supervisor itself was found killed.
    bool is_alive() const { return is_alive_; }

    // Any thread may call these two. They do nothing if no task runs.

    /// Signals the task's first process.
    void signal(int number) const;
    /// Sends SIGTERM to all the task's processes, and SIGKILL to those left after `grace`.
    void stop(std::chrono::milliseconds grace) const;

private:
    Descriptor socket_;
    pid_t pid_ = 0;
    bool is_alive_ = true;
};

/// Keeps idle supervisors, since forking one costs more than a short task. Any thread may call.
class SupervisorPool {
public:
    std::unique_ptr<Supervisor> take();
    /// Its task must have been waited for.
    void put_back(std::unique_ptr<Supervisor> supervisor);

private:
    std::mutex mutex_;
    std::vector<std::unique_ptr<Supervisor>> idle_;
};

} // namespace allot::process
