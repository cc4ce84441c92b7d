#pragma once

#include "tools/events/loop.hpp"

#include <thread>

namespace allot::events {

/// Runs a Loop on a thread of its own. Make it after blocking signals, and after all that the
/// loop's callbacks use. Its calls are for other threads.
class LoopThread {
public:
    /// `on_fault` gets what a callback has thrown, and the loop then goes on.
    LoopThread(Loop& loop, std::function<void(const std::exception&)> on_fault);
    LoopThread(const LoopThread&) = delete;
    LoopThread& operator=(const LoopThread&) = delete;
    ~LoopThread() { stop(); }

    /// Runs `work` on the loop, and waits for that. Throws what it has thrown.
    void call(const std::function<void()>& work);
    /// Ends the thread. That runs `last_work` once no callback can follow.
    void stop(std::function<void()> last_work = [] {});

private:
    void run();

    Loop& loop_;
    const std::function<void(const std::exception&)> on_fault_;
    std::function<void()> last_work_;
    std::thread thread_;
};

} // namespace allot::events
