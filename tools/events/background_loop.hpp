#pragma once

#include "tools/events/loop_thread.hpp"

#include <atomic>
#include <list>
#include <optional>

namespace allot::events {

/// Runs work one piece at a time, on a thread that starts with the first. Any other may call.
class BackgroundLoop {
public:
    /// `on_fault` gets what a piece of work has thrown.
    explicit BackgroundLoop(std::function<void(const std::exception&)> on_fault)
        : on_fault_(std::move(on_fault)) {}
    BackgroundLoop(const BackgroundLoop&) = delete;
    BackgroundLoop& operator=(const BackgroundLoop&) = delete;
    ~BackgroundLoop() { stop(); }

    /// Work with no delay runs in the order of the calls. It may call this.
    void run_after(Seconds delay, std::function<void()> work);
    /// Waits for the work that is running, and drops all other.
    void stop();

private:
    void set_alarm(Seconds delay, std::function<void()> work);
    void run(const std::function<void()>& work) const;

    const std::function<void(const std::exception&)> on_fault_;
    std::mutex mutex_;
    std::atomic<bool> is_stopped_ = false;
    std::optional<Loop> loop_;
    std::list<std::optional<Alarm>> alarms_;
    std::optional<LoopThread> thread_;
};

} // namespace allot::events
