#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <string>
#include <thread>

namespace allot::batch::slurm {

/// Sees to it that further jobs end. salloc leaves its job running, and charged for, if it cannot
/// reach the controller as it exits.
class Canceller {
public:
    /// `name` is that of every further job.
    explicit Canceller(std::string name);
    Canceller(const Canceller&) = delete;
    Canceller& operator=(const Canceller&) = delete;
    /// Cancels all that are left, and waits some minutes for a controller that is away.
    ~Canceller();

    /// Returns at once, and keeps trying until the controller answers. `job` is empty if salloc
    /// ended before it said which job it had made.
    void cancel(const std::string& job);

private:
    void keep_trying(const std::stop_token& stop);

    const std::string name_;
    std::mutex mutex_;
    std::condition_variable_any has_work_;
    std::set<std::string> jobs_;
    bool was_used_ = false;
    std::jthread thread_;
};

} // namespace allot::batch::slurm
