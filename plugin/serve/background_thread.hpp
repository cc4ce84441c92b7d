#pragma once

#include "plugin/serve/shared_scheduler.hpp"

#include <thread>

namespace allot::plugin {

/// Does work that would keep a caller waiting, a turn at a time, until the scheduler is stopped.
class BackgroundThread {
public:
    explicit BackgroundThread(SharedScheduler& shared) : shared_(shared) {}
    BackgroundThread(const BackgroundThread&) = delete;
    BackgroundThread& operator=(const BackgroundThread&) = delete;
    virtual ~BackgroundThread() = default;

    void start();
    /// Requires that the scheduler has been stopped. It must come before a started thread goes.
    void join();

protected:
    /// After a fault that may well come again.
    static constexpr std::chrono::seconds back_off{1};

    SharedScheduler& shared() const { return shared_; }
    std::condition_variable& signal() { return signal_; }

private:
    /// Whether to wake the thread. It is asked after every call, so it must be cheap.
    virtual bool has_work() = 0;
    /// Waits for the signal, and does some work. It may give up the lock meanwhile.
    virtual void take_turn(Lock& lock) = 0;
    void run();

    SharedScheduler& shared_;
    std::condition_variable signal_;
    std::thread thread_;
};

} // namespace allot::plugin
