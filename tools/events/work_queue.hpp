#pragma once

#include <functional>
#include <mutex>
#include <utility>
#include <vector>

namespace allot::events {

/// Work that any thread may hand to one other. What comes while that one is busy crosses over in
/// one go.
class WorkQueue {
public:
    /// True if the queue was empty. The caller must then see to it that `run_all` is called.
    [[nodiscard]] bool add(std::function<void()> work) {
        const std::scoped_lock lock{mutex_};
        waiting_.push_back(std::move(work));
        return waiting_.size() == 1;
    }

    void run_all() {
        std::unique_lock lock{mutex_};
        const auto due = std::exchange(waiting_, {});
        lock.unlock();
        for (const auto& work : due)
            work();
    }

private:
    std::mutex mutex_;
    std::vector<std::function<void()>> waiting_;
};

} // namespace allot::events
