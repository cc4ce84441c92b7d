#pragma once

#include "tools/process/descriptor.hpp"

#include <chrono>
#include <functional>

namespace allot::cli {

/// The process that owns an ephemeral allocation. Such an allocation ends with its connection, so
/// the command leaves a child behind that stays connected as long as the calling shell lives.
class Keeper {
public:
    /// Forks, so call it before any thread starts. The child runs `work`, and is the command until
    /// it detaches: it prints, takes signals, and its exit code is passed on.
    static int run(const std::function<int(Keeper&)>& work);

    /// Lets the command end with success, and gives up its terminal and standard streams.
    void detach();

    /// Waits for the shell to end, for at most `limit`.
    bool shell_ends_within(std::chrono::milliseconds limit) const;

private:
    Keeper(process::Descriptor shell, process::Descriptor command)
        : shell_(std::move(shell)), command_(std::move(command)) {}

    process::Descriptor shell_;   ///< a pidfd
    process::Descriptor command_; ///< a pipe
};

} // namespace allot::cli
