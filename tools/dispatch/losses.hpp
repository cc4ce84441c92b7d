#pragma once

#include "tools/batch/subprocess.hpp"

#include <mutex>
#include <set>

namespace allot::dispatch {

/// Tells another thread of the nodes whose workers are lost, are leaving, or cannot be started.
class WorkerLosses {
public:
    void add(const std::string& node) {
        const std::scoped_lock lock{mutex_};
        nodes_.insert(node);
        news_.raise();
    }

    std::set<std::string> take() {
        const std::scoped_lock lock{mutex_};
        news_.clear();
        return std::exchange(nodes_, {});
    }

    /// Readable while there are any.
    int descriptor() const { return news_.descriptor(); }

private:
    std::mutex mutex_;
    std::set<std::string> nodes_;
    batch::Interrupt news_;
};

} // namespace allot::dispatch
