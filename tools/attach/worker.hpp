#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

namespace allot::attach {

/// Runs tasks one at a time on a thread of its own, which starts with the first of them.
class Worker {
public:
    /// The task must not throw.
    void run_after(std::chrono::duration<double> delay, std::function<void()> task) {
        const std::scoped_lock lock{mutex_};
        if (stopped_)
            return;
        tasks_.emplace(Clock::now() + std::chrono::ceil<Clock::duration>(delay), std::move(task));
        if (!thread_.joinable())
            thread_ = std::thread([this] { work(); });
        changed_.notify_one();
    }

    /// Waits for the running task, and drops all others.
    void stop() {
        std::unique_lock lock{mutex_};
        stopped_ = true;
        changed_.notify_one();
        lock.unlock();
        if (thread_.joinable())
            thread_.join();
    }

    ~Worker() { stop(); }

private:
    using Clock = std::chrono::steady_clock;

    void work() {
        std::unique_lock lock{mutex_};
        while (!stopped_) {
            if (tasks_.empty()) {
                changed_.wait(lock);
            } else if (const Clock::time_point due = tasks_.begin()->first; due > Clock::now()) {
                changed_.wait_until(lock, due);
            } else {
                const auto task = tasks_.extract(tasks_.begin());
                lock.unlock();
                task.mapped()();
                lock.lock();
            }
        }
    }

    std::mutex mutex_;
    std::condition_variable changed_;
    std::multimap<Clock::time_point, std::function<void()>> tasks_;
    bool stopped_ = false;
    std::thread thread_;
};

} // namespace allot::attach
