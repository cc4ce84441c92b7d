#pragma once

#include "tools/events/loop.hpp"

#include <atomic>
#include <list>
#include <optional>
#include <thread>

namespace allot::events {

/// Runs work one piece at a time, on a thread that starts with the first. Any other may call.
class BackgroundLoop {
public:
    BackgroundLoop() = default;
    BackgroundLoop(const BackgroundLoop&) = delete;
    BackgroundLoop& operator=(const BackgroundLoop&) = delete;
    ~BackgroundLoop() { stop(); }

    /// Work with no delay runs in the order of the calls. It may call this, and must not throw.
    void run_after(Seconds delay, std::function<void()> work);
    /// Waits for the work that is running, and drops all other.
    void stop();

private:
    void set_alarm(Seconds delay, std::function<void()> work);
    void run(const std::function<void()>& work) const;

    std::mutex mutex_;
    std::atomic<bool> is_stopped_ = false;
    std::optional<Loop> loop_;
    std::list<std::optional<Alarm>> alarms_;
    std::thread thread_;
};

} // namespace allot::events
