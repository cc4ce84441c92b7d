#pragma once

#include "tools/process/limits.hpp"
#include "tools/process/signals.hpp"

#include <atomic>
#include <set>
#include <string>
#include <vector>

namespace allot::cli {

/// The ranks of `allot run`, or the launcher of `allot wrap`. Make it before any thread, since it
/// takes over the signals.
class LocalRanks {
public:
    LocalRanks();
    LocalRanks(const LocalRanks&) = delete;
    LocalRanks& operator=(const LocalRanks&) = delete;
    /// Kills any ranks that are left.
    ~LocalRanks();

    /// Only the first rank gets standard input. Throws process::ProgramError.
    void start(const std::vector<std::string>& command,
               const std::vector<std::string>& environment);

    /// Passes signals on until every rank has ended. The first rank to fail ends the others, which
    /// might wait for it for ever. Returns its exit code, or 128 and the signal that killed it.
    int wait();

    /// Ends the job as if a rank had failed with `code`. Any thread may call it.
    void abort(int code);

private:
    void reap();
    void fail(int code);
    void signal_all(int number) const;

    process::Signals signals_;
    /// As they were before the server raised its own.
    const process::InheritedLimits limits_ = process::InheritedLimits::of_this_process();
    std::set<pid_t> ranks_;
    std::atomic<int> code_ = 0;
};

} // namespace allot::cli
