#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <set>

namespace allot::process {

/// Sums the memory of this process's descendants. It counts what a cgroup
/// could not reclaim: private and shared memory and swap, but no cached files.
class MemoryWatch {
public:
    /// Make it before the first descendant starts. This process must be a subreaper.
    explicit MemoryWatch(std::int64_t limit_mib);

    /// Looks again, if that is due.
    bool is_exceeded();
    /// The nearer the limit is, the sooner.
    std::chrono::milliseconds time_to_next_look() const;
    std::int64_t peak_kib() const { return peak_kib_; }

private:
    void adopt_new_processes();
    std::int64_t resident_kib();
    std::int64_t proportional_kib() const;

    std::int64_t limit_kib_;
    std::int64_t peak_kib_ = 0;
    pid_t last_pid_; ///< the latest that the kernel had handed out
    std::set<pid_t> members_;
    std::chrono::steady_clock::time_point next_look_;
};

} // namespace allot::process
