#pragma once

#include <chrono>
#include <csignal>
#include <initializer_list>
#include <optional>

namespace allot::process {

/// Blocks signals for good, so that they are taken in turn and need no handler. Threads inherit the
/// block: make this before any that could receive them.
class Signals {
public:
    Signals(std::initializer_list<int> numbers);

    siginfo_t wait() const;
    std::optional<siginfo_t> wait_for(std::chrono::milliseconds limit) const;

private:
    sigset_t blocked_{};
};

} // namespace allot::process
